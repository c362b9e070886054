"""To a tvmc package, through Relay, which TVM had up to 0.19. Shapes are fixed when compiling."""

import os
import tempfile
from typing import Any, Dict, List, Tuple

from tvm.driver import tvmc

from crossload_plugins.onnx.worker import graphs
from crossload_worker.sdk.converters import Source, TensorMapping, by_place, plain_names
from crossload_worker.sdk.hooks import (
    ConverterHooks,
    Options,
)

# tvmc's name for the format, the feed, one batch of it, the outputs in order, and other arguments.
_Plan = Tuple[str, Dict[str, Any], Dict[str, Any], List[str], Dict[str, Any]]
_FRONTENDS = {"keras-h5": "keras", "torchscript": "pytorch", "paddle-inference": "paddle"}


def convert(source: Source, path: str, options: Options) -> TensorMapping:
    # It would try to download tuning logs.
    os.environ.setdefault("TOPHUB_LOCATION", "NONE")
    plans = {"onnx": _onnx, "tflite": _tflite, "frozen-graph": _frozen_graph}
    frontend, feed, example, outputs, more = plans.get(source.format, _loaded)(source)
    shapes = {name: list(values.shape) for name, values in example.items()}
    model = tvmc.load(_readable(source), frontend, shapes, **more)
    settings = {
        "target": "llvm",
        **{k: options[k] for k in ("target", "opt_level") if k in options},
    }
    tvmc.compile(model, package_path=path, **settings)
    return TensorMapping(feed, by_place(outputs))


def _readable(source: Source) -> str:
    """The model in a file that tvmc does not trip over."""
    os.chdir(tempfile.mkdtemp())
    if source.format == "paddle-inference":  # It drops every dot from the path.
        os.symlink(source.path, "model.pdmodel")
        os.symlink(os.path.splitext(source.path)[0] + ".pdiparams", "model.pdiparams")
        return "model.pdmodel"
    if source.format == "keras-h5" and type(source.model).__name__ == "Sequential":
        import tensorflow as tf

        # It would give it another input, under a name that cannot be foreseen.
        tf.keras.Model(source.model.inputs, source.model.outputs).save("model.h5")
        return "model.h5"
    return source.path


def _onnx(source: Source) -> _Plan:
    model, feed = graphs.with_feed(source.path, source.given())
    return "onnx", feed, source.example(feed), [tensor.name for tensor in model.graph.output], {}


def _tflite(source: Source) -> _Plan:
    from crossload_plugins.tvm.worker import flatbuffers

    found = flatbuffers.read(source)
    return "tflite", found.feed, found.example, found.outputs, {}


def _frozen_graph(source: Source) -> _Plan:
    inputs = source.inputs()
    tensors = source.runner.tensors
    assert tensors
    more = {"outputs": list(tensors[1].values())}
    return "pb", inputs, source.example(inputs), list(tensors[1]), more


def _loaded(source: Source) -> _Plan:
    inputs = source.inputs()
    example = source.example(inputs)
    outputs = source.output_names(example)
    names = list(inputs)
    if source.format == "keras-h5":
        names = source.model.input_names
    elif source.format == "torchscript":  # It takes whatever names it is given, in order.
        names = list(plain_names(names, [])[0].values())
    feed, example = (dict(zip(names, arrays.values())) for arrays in (inputs, example))
    return _FRONTENDS.get(source.format, source.format), feed, example, outputs, {}


HOOKS = ConverterHooks(convert=convert)
