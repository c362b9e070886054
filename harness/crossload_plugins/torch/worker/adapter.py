"""PyTorch modules, scripted ones included."""

import copy
import itertools
from contextlib import contextmanager, suppress
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

import numpy as np
import torch

from crossload_worker.base import libraries, scope, settings
from crossload_worker.base.settings import PlacementError
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    Move,
    Noise,
)
from crossload_worker.sdk.signatures import Runner, by_parameters, unknown_inputs

BASE = torch.nn.Module
_ROWS = 4
_SIDES = (224, 32, 28, 64, 16, 128)


def owns(model: Any) -> bool:
    return isinstance(model, BASE)


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    with torch.no_grad():
        scope.called("forward")
        return model.eval()(*map(tensor, inputs.values()))


def tensor(values: Any) -> Any:
    """An input, on the step's device and in its precision."""
    placed = torch.from_numpy(values).to(settings.device())
    precision = settings.precision()
    return (
        placed.to(getattr(torch, precision)) if precision and placed.is_floating_point() else placed
    )


def runner(model: Any) -> Runner:
    schema = getattr(model.forward, "schema", None)
    names = [argument.name for argument in schema.arguments[1:]] if schema else None
    floats = [p.dtype for p in model.parameters() if p.is_floating_point()]

    def prepare(given: Any) -> Dict[str, Any]:
        inputs = by_parameters(given, model.forward, names)
        if floats and floats[0] != torch.bfloat16:
            dtype = str(floats[0]).replace("torch.", "")
            inputs = {n: v.astype(dtype) if v.dtype.kind == "f" else v for n, v in inputs.items()}
        return inputs

    def arguments(inputs: Dict[str, Any]) -> Tuple[List[Any], Dict[str, Any]]:
        tensors = map(tensor, inputs.values())
        model.eval()
        return [t.to(floats[0]) if floats and t.is_floating_point() else t for t in tensors], {}

    def call(inputs: Dict[str, Any]) -> Any:
        with torch.no_grad():
            scope.called("forward")
            return model(*arguments(inputs)[0])

    def synthesize(random: Any) -> Dict[str, Any]:
        for values in _guesses(model, random):
            with suppress(RuntimeError, ValueError, TypeError, IndexError):
                call({"input": values})
                return {"input": values}
        raise unknown_inputs()

    return Runner(call, synthesize=synthesize, prepare=prepare, arguments=arguments)


def _guesses(model: Any, random: Any) -> Iterator[Any]:
    """A module records no shapes, but its first weight tells what it could take."""
    weights = (t for t in model.state_dict().values() if torch.is_tensor(t) and t.dim() > 1)
    shape: Any = getattr(next(weights, None), "shape", ())
    if len(shape) == 2:
        yield random.uniform(size=(_ROWS, shape[1])).astype("float32")
        yield random.randint(shape[0], size=(_ROWS, 16), dtype=np.int64)
    if len(shape) in (3, 4):
        for side in _SIDES:
            yield random.uniform(size=(_ROWS, shape[1], *[side] * (len(shape) - 2))).astype(
                "float32"
            )


def scramble(model: Any, noise: Noise) -> None:
    # These share the model's storage. Buffers that are not meant to be saved are left out.
    for weight in model.state_dict().values():
        # A lazy module has no values until it is loaded.
        is_lazy = type(weight).__name__.startswith("Uninitialized")
        if isinstance(weight, torch.Tensor) and not is_lazy and not weight.is_quantized:
            weight.copy_(torch.from_numpy(noise(_array(weight))))


def holds_weights(part: Any) -> bool:
    return isinstance(part, torch.Tensor) or type(part).__name__ == "ExportedProgram"


def nudge(model: Any, move: Move) -> Any:
    if isinstance(model, torch.Tensor):
        held = [model]
    elif isinstance(model, BASE):
        held = list(model.state_dict().values())
    else:
        held = [*model.state_dict.values(), *getattr(model, "constants", {}).values()]
    floats = (t.detach() for t in held if torch.is_tensor(t) and t.is_floating_point())
    # Tied weights are one, and move once.
    for weight in {t.data_ptr(): t for t in floats if t.layout == torch.strided}.values():
        narrow = "bfloat16" if weight.dtype == torch.bfloat16 else None
        weight.copy_(torch.from_numpy(move(_array(weight), narrow)))
    return model


def configure() -> None:
    if "onednn" in settings.asked:
        torch.backends.mkldnn.enabled = settings.asked["onednn"]
    if settings.on_gpu():
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = settings.tf32()


@contextmanager
def placed(model: Any) -> Iterator[Any]:
    """A writer goes on to save the model and to train it, so it is left as it was."""
    home = next((weight.device for weight in _weights(model)), None)
    precision = settings.precision()
    if precision:
        settings.applied.add("precision")
        yield copy.deepcopy(model).to(settings.device(), getattr(torch, precision))
    else:
        yield model.to(settings.device())
        model.to(home)


def check_gpu() -> None:
    try:
        torch.ones(1, device="cuda").add(1).item()
    except (AssertionError, RuntimeError) as error:
        raise PlacementError(f"PyTorch cannot use the GPU: {error}") from error


def watch_gpu(model: Any) -> Callable[[], None]:
    def allocations() -> int:
        return int(torch.cuda.memory_stats().get("allocation.all.allocated", 0))

    def prove() -> None:
        left = isinstance(model, BASE) and not all(weight.is_cuda for weight in model.parameters())
        if left or allocations() == before:
            raise PlacementError(f"PyTorch ran the model on the CPU. {settings.OWN_CALLS}")

    before = allocations()
    return prove


def cuda_versions() -> Dict[str, str]:
    cudnn = libraries.cudnn_version(torch.backends.cudnn.version())
    return {"cuda": str(torch.version.cuda), "cudnn": cudnn}


def _weights(model: Any) -> Iterator[Any]:
    return itertools.chain(model.parameters(), model.buffers())


def seed(value: int) -> None:
    torch.manual_seed(value)


def to_numpy(value: Any) -> Optional[Tuple[Any, Optional[str]]]:
    if not isinstance(value, torch.Tensor):
        return None
    return _array(value), "bfloat16" if value.dtype == torch.bfloat16 else None


def _array(value: Any) -> Any:
    value = value.dequantize() if value.is_quantized else value
    return (value.float() if value.dtype == torch.bfloat16 else value).detach().cpu().numpy()


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    scramble=scramble,
    nudge=nudge,
    holds_weights=holds_weights,
    infer=infer,
    seed=seed,
    to_numpy=to_numpy,
    configure=configure,
    placed=placed,
    check_gpu=check_gpu,
    watch_gpu=watch_gpu,
    cuda_versions=cuda_versions,
    base=BASE,
    settings=("device", "tf32", "onednn", "precision"),
)
