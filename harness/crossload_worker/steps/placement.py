"""Runs a model with the step's settings, and proves that it did."""

from contextlib import ExitStack
from typing import Any, Callable, List, Sequence

from crossload_worker.base import libraries, settings
from crossload_worker.base.journal import Journal
from crossload_worker.base.settings import PlacementError
from crossload_worker.sdk import adapters, arrays
from crossload_worker.sdk.hooks import AdapterHooks

_configured: List[AdapterHooks] = []


def configure() -> None:
    """Set up the frameworks that are imported by now, so that no load is blamed for a dead GPU."""
    if not settings.asked:
        return
    new = [adapter for adapter in adapters.in_use() if adapter not in _configured]
    if settings.on_gpu() and not _configured:
        _require_one([adapter.check_gpu for adapter in new if adapter.check_gpu])
    for adapter in new:
        if adapter.configure:
            _configured.append(adapter)
            adapter.configure()


def run(
    model: Any, call: Callable[[Any], arrays.Named], journal: Journal, place: bool = True
) -> arrays.Named:
    """`place` is false where the recipe calls the model, and so must move it too."""
    if not settings.asked:
        return call(model)
    configure()
    owner = adapters.owner(model)
    involved = [owner] if owner else adapters.in_use()
    for name in settings.asked:
        if not any(name in adapter.settings for adapter in involved):
            raise PlacementError(f"crossload cannot set the {name} of a {type(model).__name__}.")
    with ExitStack() as stack:
        if place and owner and owner.placed:
            model = stack.enter_context(owner.placed(model))
        proofs = []
        if settings.on_gpu():
            proofs = [adapter.watch_gpu(model) for adapter in involved if adapter.watch_gpu]
        outputs = call(model)
        _require_one(proofs)
    if settings.on_gpu():
        own = (adapter.cuda_versions for adapter in involved if adapter.cuda_versions)
        journal.note("gpu", **next(own, libraries.cuda_versions)())
    if settings.precision():
        outputs = _widen(outputs)
    journal.note("as asked")
    return outputs


def _require_one(checks: Sequence[Callable[[], None]]) -> None:
    """Several frameworks can be imported, and only one be in use."""
    refusals: List[PlacementError] = []
    for check in checks:
        try:
            return check()
        except PlacementError as refusal:
            refusals.append(refusal)
    if refusals:
        raise PlacementError("\n".join(map(str, refusals)))
    return None


def _widen(outputs: arrays.Named) -> arrays.Named:
    """Make them float32, which is what they are compared with."""
    precision = settings.precision()
    narrow = {n for n, a in outputs.items() if (a.dtype or a.values.dtype.name) == precision}
    if not narrow and "precision" not in settings.applied:
        raise PlacementError(
            f"the model was not run in {precision}. A recipe's own load() or infer() must see to "
            "that, by CROSSLOAD_PRECISION, and return its outputs as they come."
        )
    widened = {
        name: outputs[name]._replace(values=outputs[name].values.astype("float32"), dtype=None)
        for name in narrow
    }
    return dict(outputs, **widened)
