"""Runs a model with the step's settings, and proves that it did.

A framework module lists the settings that it honours in SETTINGS. It may have `configure()`, for
the whole process; `placed(model)`, a context that gives the model to call; `check_gpu()`; and
`watch_gpu(model)`, which gives a function that raises Unfit unless the GPU was used since.
"""

from contextlib import ExitStack
from typing import Any, Callable, Dict, List, Sequence, Set

from crossload_worker import arrays, frameworks, libraries, settings
from crossload_worker.journal import Journal
from crossload_worker.settings import Unfit

_configured: Set[Any] = set()


def configure() -> None:
    """Set up the frameworks that are imported by now, so that no load is blamed for a dead GPU."""
    if not settings.asked:
        return
    new = [adapter for adapter in frameworks.in_use() if adapter not in _configured]
    if settings.on_gpu() and not _configured:
        _one_of([adapter.check_gpu for adapter in new if hasattr(adapter, "check_gpu")])
    for adapter in (adapter for adapter in new if hasattr(adapter, "configure")):
        _configured.add(adapter)
        adapter.configure()


def run(
    model: Any, call: Callable[[Any], arrays.Named], journal: Journal, place: bool = True
) -> arrays.Named:
    """`place` is false where the recipe calls the model, and so must move it too."""
    if not settings.asked:
        return call(model)
    configure()
    owner = frameworks.owner(model)
    adapters = [owner] if owner else frameworks.in_use()
    for name in settings.asked:
        if not any(name in getattr(adapter, "SETTINGS", ()) for adapter in adapters):
            raise Unfit(f"crossload cannot set the {name} of a {type(model).__name__}.")
    with ExitStack() as stack:
        if place and hasattr(owner, "placed"):
            model = stack.enter_context(owner.placed(model))
        watched = [a for a in adapters if settings.on_gpu() and hasattr(a, "watch_gpu")]
        proofs = [adapter.watch_gpu(model) for adapter in watched]
        outputs = call(model)
        _one_of(proofs)
    if settings.on_gpu():
        journal.note("gpu", **_versions(adapters))
    outputs = _widened(outputs) if settings.precision() else outputs
    journal.note("as asked")
    return outputs


def _one_of(checks: Sequence[Callable[[], None]]) -> None:
    """Several frameworks can be imported, and only one be in use."""
    refusals: List[Unfit] = []
    for check in checks:
        try:
            return check()
        except Unfit as refusal:
            refusals.append(refusal)
    if refusals:
        raise Unfit("\n".join(map(str, refusals)))
    return None


def _versions(adapters: Sequence[Any]) -> Dict[str, str]:
    own = (adapter.cuda_versions for adapter in adapters if hasattr(adapter, "cuda_versions"))
    found: Dict[str, str] = next(own, libraries.cuda_versions)()
    return found


def _widened(outputs: arrays.Named) -> arrays.Named:
    """As float32, which is what they are held against."""
    precision = settings.precision()
    narrow = {n for n, a in outputs.items() if (a.dtype or a.values.dtype.name) == precision}
    if not narrow and "precision" not in settings.applied:
        raise Unfit(
            f"the model was not run in {precision}. A recipe's own load() or infer() must see to "
            "that, by CROSSLOAD_PRECISION, and return its outputs as they come."
        )
    widened = {name: arrays.Array(outputs[name].values.astype("float32")) for name in narrow}
    return dict(outputs, **widened)
