"""ONNX Runtime sessions, and the onnx package's models."""

import ctypes
import json
import os
import tempfile
from functools import partial
from typing import Any, Callable, Dict, List, Set

import onnxruntime

from crossload_plugins.onnx.worker import forests, nudging
from crossload_plugins.onnx.worker.graphs import dtype
from crossload_worker.base import scope, settings
from crossload_worker.base.settings import PlacementError
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    unsupported,
)
from crossload_worker.sdk.signatures import Input, Runner, dimensions, fit
from crossload_worker.sdk.trees.coverage import Coverage
from crossload_worker.sdk.trees.probes import Probes

_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"
_LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
# Every session that was made in a step on a GPU.
_profiled: List[Any] = []


def session(source: Any) -> Any:
    """A session for a path or for a serialised model."""
    # It does not read this variable itself, and would take every core of the machine.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    providers: List[Any] = [_CPU]
    if settings.on_gpu():
        has_switch = tuple(map(int, onnxruntime.__version__.split(".")[:2])) >= (1, 18)
        providers.insert(0, (_CUDA, {"use_tf32": int(settings.tf32())} if has_switch else {}))
    source = _in_float16(source) if settings.precision() else source
    return onnxruntime.InferenceSession(source, options, providers=providers)


def _in_float16(source: Any) -> Any:
    if settings.precision() != "float16":
        raise PlacementError("ONNX Runtime's only other precision is float16.")
    try:
        import onnx
        from onnxruntime.transformers.float16 import convert_float_to_float16
    except ImportError as error:
        raise PlacementError(f"a model cannot be turned to float16 here: {error}.") from error
    model = onnx.load(source) if isinstance(source, str) else onnx.load_from_string(source)
    settings.applied.add("precision")
    return convert_float_to_float16(model, keep_io_types=True).SerializeToString()


def configure() -> None:
    """Sessions that a recipe makes itself get the level too, and are profiled too."""
    construct = onnxruntime.InferenceSession.__init__
    level = settings.asked.get("optimization")

    def constructed(
        self: Any, source: Any, sess_options: Any = None, *more: Any, **named: Any
    ) -> None:
        options = sess_options or onnxruntime.SessionOptions()
        if level:
            options.graph_optimization_level = getattr(
                onnxruntime.GraphOptimizationLevel, _LEVELS[level]
            )
        if settings.on_gpu():
            options.enable_profiling = True
            options.profile_file_prefix = os.path.join(tempfile.mkdtemp(), "profile")
        construct(self, source, options, *more, **named)
        if settings.on_gpu():
            self.disable_fallback()
            _profiled.append(self)

    onnxruntime.InferenceSession.__init__ = constructed
    if settings.on_gpu() and hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()  # Those from PyPI are on no search path.


def check_gpu() -> None:
    if _CUDA not in onnxruntime.get_available_providers():
        raise PlacementError(
            "this build of ONNX Runtime has no CUDA. The package is onnxruntime-gpu."
        )
    # With no driver, these two die of SIGSEGV as they load their provider.
    if onnxruntime.__version__.startswith(("1.19.", "1.20.")):
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise PlacementError(f"ONNX Runtime cannot use the GPU: {error}") from error


def watch_gpu(model: Any) -> Callable[[], None]:
    def prove() -> None:
        if any(_CUDA not in made.get_providers() for made in _profiled):
            raise PlacementError(
                f"ONNX Runtime fell back to the CPU; the log says why. {settings.OWN_CALLS}"
            )
        # It also gives the CPU each node that it has no CUDA kernel for.
        if not any(_CUDA in _providers_used(made) for made in _profiled):
            raise PlacementError("ONNX Runtime ran no node of the model on the GPU.")

    return prove


def _providers_used(made: Any) -> Set[str]:
    with open(made.end_profiling(), encoding="utf-8") as file:
        nodes = [event["args"] for event in json.load(file) if event.get("cat") == "Node"]
    return {n.get("provider") for n in nodes if not n.get("op_name", "").startswith("Memcpy")}


def owns(model: Any) -> bool:
    return isinstance(model, onnxruntime.InferenceSession) or type(model).__name__ == "ModelProto"


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    if not isinstance(model, onnxruntime.InferenceSession):
        model = session(model.SerializeToString())
    fed = {n: v.astype(object) if v.dtype.kind == "U" else v for n, v in inputs.items()}
    names = (output.name for output in model.get_outputs())
    scope.called("run")
    return dict(zip(names, map(_by_key, model.run(None, fed))))


def runner(model: Any) -> Runner:
    signature = []
    for given in model.get_inputs():
        element = given.type[len("tensor(") : -1]
        signature.append(Input(given.name, dimensions(given.shape), dtype(element)))
    plain = Runner(partial(infer, model), signature)
    source = forests.source_with_trees(model)
    if source is None:
        return plain
    coverage = Coverage(partial(forests.read, source, signature, _plain_session))
    probes = Probes(coverage, plain.synthetic, lambda inputs: infer(model, fit(inputs, signature)))
    # A graph that takes a fixed number of rows cannot take a batch of probes.
    is_free = all(wanted.shape and wanted.shape[0] is None for wanted in signature)
    return plain._replace(coverage=coverage, probes=probes if is_free else None)


def _plain_session(source: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    made = onnxruntime.InferenceSession(source, options, providers=[_CPU])
    # It is no part of the model, and so need not have run on the GPU.
    _profiled[:] = [other for other in _profiled if other is not made]
    return made


def seed(value: int) -> None:
    onnxruntime.set_seed(value)


def _by_key(output: Any) -> Any:
    """A classifier's ZipMap gives a dict for each row."""
    if isinstance(output, list) and output and isinstance(output[0], dict):
        return {key: [row[key] for row in output] for key in output[0]}
    return output


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    infer=infer,
    nudge=nudging.nudge,
    seed=seed,
    configure=configure,
    check_gpu=check_gpu,
    watch_gpu=watch_gpu,
    scramble=unsupported("a graph's weights cannot be overwritten"),
    settings=("device", "tf32", "optimization", "precision"),
)
