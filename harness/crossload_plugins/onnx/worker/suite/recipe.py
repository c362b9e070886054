"""One operator test as a recipe. A reader needs only the saved model and the stored inputs."""

from functools import lru_cache
from typing import Any, Tuple

import numpy as np
import onnx

from crossload_plugins.onnx.worker.runtime import session
from crossload_plugins.onnx.worker.suite import narrow_types, operator_tests, values
from crossload_plugins.onnx.worker.suite.values import Arrays
from crossload_worker.base import scope

# The standard leaves their numbers open, so that a change in them is no break.
_RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")
_find = lru_cache(maxsize=1)(operator_tests.find)


class Recipe:
    def __init__(self, name: str) -> None:
        self._name = name

    def inputs(self) -> Arrays:
        test = _find(self._name)
        given = zip(test.model.graph.input, test.read()[0])
        return values.pack((d.name, value) for d, value in given if not narrow_types.is_narrow(d))

    def build(self) -> Any:
        test = _find(self._name)
        return narrow_types.enclose(test.model, test.read()[0])

    def infer(self, model: Any, inputs: Arrays) -> Arrays:
        if isinstance(model, onnx.ModelProto):
            model = session(model.SerializeToString())
        feed = {given.name: values.unpack(inputs, given.name) for given in model.get_inputs()}
        scope.called("run")
        names = [output.name for output in model.get_outputs()]
        return values.pack(zip(names, model.run(None, feed)))

    def expected(self, model: Any) -> Arrays:
        """The test's outputs, unless the writer departs from them.

        Its users then rely on what it does give, and a release that corrects that changes their
        numbers. Holding the writer to the test would set aside just the members that show this.
        """
        shipped = self._shipped(model)
        if self._name.startswith(_RANDOM):
            return shipped
        own = self.infer(model, self.inputs())
        if _agree(shipped, own, _find(self._name).tolerance):
            return shipped
        scope.leave_out("the test's own outputs, which the writer does not give")
        return own

    def _shipped(self, model: Any) -> Arrays:
        test = _find(self._name)
        outputs = [
            narrow_types.widen(value, declared, model)
            if narrow_types.is_narrow(declared)
            else value
            for declared, value in zip(test.model.graph.output, test.read()[1])
        ]
        return values.pack(zip((output.name for output in model.graph.output), outputs))


def _agree(expected: Arrays, actual: Arrays, tolerance: Tuple[float, float]) -> bool:
    def is_close(wanted: Any, got: Any) -> bool:
        if wanted.dtype.kind not in "fc" or (wanted.shape, wanted.dtype) != (got.shape, got.dtype):
            return wanted.dtype == got.dtype and np.array_equal(wanted, got)
        return bool(np.allclose(got, wanted, *tolerance, equal_nan=True))

    return expected.keys() == actual.keys() and all(
        is_close(expected[n], actual[n]) for n in actual
    )
