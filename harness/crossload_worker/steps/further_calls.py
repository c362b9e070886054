"""Makes the calls that a service makes besides a model's main one, such as `generate`."""

from typing import Iterable, List, Optional

from crossload_worker.base import choices, quoting, scope
from crossload_worker.base.journal import Journal
from crossload_worker.sdk import arrays
from crossload_worker.sdk.hooks import Unsupported
from crossload_worker.sdk.signatures import Call

_TOPIC = "calls"


def run(calls: Iterable[Call], journal: Journal) -> arrays.Named:
    """A writer passes over those that it cannot make. Its readers must make all of the others."""
    if choices.is_settled(_TOPIC):
        return _repeat(calls, journal)
    outputs: arrays.Named = {}
    made: List[str] = []
    errors = []
    for call in calls:
        choices.made[_TOPIC] = made
        failure: Optional[Exception] = None
        for attempt in filter(None, (call, call.otherwise)):
            before = list(scope.ran)
            try:
                outputs.update(_make(attempt, journal))
            except MemoryError:
                raise
            except Exception as error:
                scope.ran[:] = before
                failure = failure or error
                continue
            made.append(attempt.name)
            break
        else:
            errors.append((call, failure))
    journal.enter("infer")
    for call, failure in errors:
        assert failure
        if call.is_main and not made:
            raise failure
        _note_failure(call, failure)
    return outputs


def _repeat(calls: Iterable[Call], journal: Journal) -> arrays.Named:
    outputs: arrays.Named = {}
    for call in calls:
        for attempt in filter(None, (call, call.otherwise)):
            if attempt.name in choices.made[_TOPIC]:
                outputs.update(_make(attempt, journal))
    for why in choices.made.get("weaknesses", []):
        scope.weaken(why)
    return outputs


def _make(call: Call, journal: Journal) -> arrays.Named:
    outputs = arrays.flatten(journal.during("infer", call.run))
    return {name: array._replace(role=arrays.FURTHER) for name, array in outputs.items()}


def _note_failure(call: Call, error: Exception) -> None:
    if isinstance(error, Unsupported):
        scope.leave_out(f"{call.name}: {error}")
        return
    said = quoting.without_inputs(f"{type(error).__name__}: {error}").partition("\n")[0]
    scope.leave_out(f"{call.name}, which raised {said[:200]}")
    why = f"{call.name} could not be run"
    scope.weaken(why)
    choices.made.setdefault("weaknesses", []).append(why)
