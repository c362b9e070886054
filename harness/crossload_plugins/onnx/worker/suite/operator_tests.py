"""Finds the onnx package's operator tests, each under a name such as `Relu-relu`.

Older packages ship each test as files. The newest ship only the modules that generate them.
"""

import importlib
import json
import re
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Tuple

import onnx
from onnx.backend.test.case import node as generators

_GENERATORS = Path(*onnx.__path__, "backend", "test", "case", "node")
_FILES = _GENERATORS.parents[1] / "data" / "node"
# A test that runs the function body of an operator, in place of the operator.
_EXPANDED = re.compile(r"_expanded(_ver\d+)?$")
# The least rtol and atol. The package's atol of 1e-7 is less than float32 loses in a sum that comes
# out near zero, and its rtol is less than one rounding of a 16-bit float.
_LEAST = (1e-3, 1e-5)
_LEAST_BY_TYPE = {onnx.TensorProto.FLOAT16: (2e-3, 1e-3), onnx.TensorProto.BFLOAT16: (1.6e-2, 1e-2)}


class OperatorTest(NamedTuple):
    model: Any
    # Gives the inputs and the outputs, in the graph's order, as arrays, lists or protos.
    read: Callable[[], Tuple[List[Any], List[Any]]]
    rtol: float
    atol: float

    @property
    def tolerance(self) -> Tuple[float, float]:
        kinds = (output.type.tensor_type.elem_type for output in self.model.graph.output)
        rtols, atols = zip((self.rtol, self.atol), *(_LEAST_BY_TYPE.get(k, _LEAST) for k in kinds))
        return max(rtols), max(atols)


def list_all() -> Dict[str, OperatorTest]:
    if _FILES.is_dir():
        tests = {folder.name: _from_files(folder) for folder in _FILES.glob("test_*")}
    else:
        tests = {case.name: _from_case(case) for case in _generate(_modules())}

    def member_name(name: str) -> str:
        operator = tests[_EXPANDED.sub("", name)].model.graph.node[0].op_type
        return "{}-{}".format(operator, re.sub("^test_", "", name))

    return {member_name(name): tests[name] for name in sorted(tests)}


def find(member: str) -> OperatorTest:
    operator, _, rest = member.partition("-")
    if _FILES.is_dir():
        return _from_files(_FILES / f"test_{rest}")

    # Generating every test takes seconds, so the modules that are named most alike go first.
    def likeness(module: str) -> float:
        stem = module.rpartition(".")[2].replace("_", "")
        return SequenceMatcher(None, stem, operator.lower()).ratio()

    cases = _generate(sorted(_modules(), key=likeness, reverse=True))
    return _from_case(next(case for case in cases if case.name in (rest, f"test_{rest}")))


def _from_files(folder: Path) -> OperatorTest:
    model = onnx.load(str(folder / "model.onnx"))

    def side(kind: str, declared: Any) -> List[Any]:
        paths = (folder / "test_data_set_0" / f"{kind}_{n}.pb" for n in range(len(declared)))
        return [_parse(path.read_bytes(), one.type) for path, one in zip(paths, declared)]

    def read() -> Tuple[List[Any], List[Any]]:
        return side("input", model.graph.input), side("output", model.graph.output)

    settings = folder / "data.json"
    given = json.loads(settings.read_text("utf-8")) if settings.exists() else {}
    return OperatorTest(model, read, given.get("rtol", 0), given.get("atol", 0))


def _parse(data: bytes, declared: Any) -> Any:
    kinds = {"sequence_type": onnx.SequenceProto, "optional_type": onnx.OptionalProto}
    return kinds.get(declared.WhichOneof("value"), onnx.TensorProto).FromString(data)


def _from_case(case: Any) -> OperatorTest:
    return OperatorTest(case.model, lambda: case.data_sets[0], case.rtol, case.atol)


def _modules() -> List[str]:
    paths = sorted(path for path in _GENERATORS.rglob("*.py") if not path.name.startswith("_"))
    parts = (path.relative_to(_GENERATORS).with_suffix("").parts for path in paths)
    return [".".join((generators.__name__, *own)) for own in parts]


def _generate(modules: List[str]) -> Iterator[Any]:
    """Importing a module adds its tests to a list. Each seeds itself, so any order will do."""
    seen = 0
    for module in modules:
        importlib.import_module(module)
        cases = generators._NodeTestCases[seen:]
        seen += len(cases)
        yield from cases
