"""Makes the calls that a service makes besides a model's main one, such as `generate`."""

from typing import Any, Dict, Iterable, List, Sequence, Tuple

from crossload_worker.base import choices, quoting, scope
from crossload_worker.base.journal import Journal
from crossload_worker.sdk import arrays
from crossload_worker.sdk.hooks import Unsupported
from crossload_worker.sdk.signatures import Call

_TOPIC = "calls"
# It takes a pass for each token, and a near tie between two of them changes all that follows.
_TOO_SLOW_FOR_PROBES = "generate"


def run(calls: Sequence[Call], journal: Journal) -> arrays.Named:
    """A writer passes over those that it cannot make. Its readers must make all of the others."""
    if choices.is_settled(_TOPIC):
        return _repeat(calls, choices.made[_TOPIC], journal)
    outputs: arrays.Named = {}
    made: List[str] = []
    failures: List[Tuple[Call, Exception]] = []
    for call in calls:
        try:
            name, found = _make_either(call, journal)
        except MemoryError:
            raise
        except Exception as error:
            failures.append((call, error))
        else:
            made.append(name)
            outputs.update(found)
    for call, failure in failures:
        if call.is_main and not made:
            raise failure
        _note_failure(call, failure)
    journal.enter("infer")
    if calls:
        choices.made[_TOPIC] = {
            "made": made,
            "failed": [call.name for call, error in failures if not isinstance(error, Unsupported)],
            "unsupported": [
                call.name for call, error in failures if isinstance(error, Unsupported)
            ],
        }
    return outputs


def run_again(calls: Iterable[Call]) -> arrays.Named:
    """Make the calls that were made on the inputs, on a batch of probes."""
    made = choices.made.get(_TOPIC, {}).get("made", [])
    outputs: arrays.Named = {}
    for call in calls:
        for one in filter(None, (call, call.otherwise)):
            if one.name in made and one.name != _TOO_SLOW_FOR_PROBES:
                outputs.update(arrays.flatten(one.run()))
    return outputs


def _repeat(calls: Sequence[Call], settled: Dict[str, Any], journal: Journal) -> arrays.Named:
    outputs: arrays.Named = {}
    for call in calls:
        made = [one for one in (call, call.otherwise) if one and one.name in settled["made"]]
        if made:
            outputs.update(_make(made[0], journal))
        elif call.name in settled["failed"]:
            scope.weaken(f"{call.name} could not be run")
        elif call.name not in settled["unsupported"]:
            scope.leave_out(f"{call.name}, which the writer's model does not have")
    return outputs


def _make_either(call: Call, journal: Journal) -> Tuple[str, arrays.Named]:
    """Give the name of the one that could be made, and its outputs."""
    errors = []
    before = list(scope.ran)
    for attempt in filter(None, (call, call.otherwise)):
        try:
            return attempt.name, _make(attempt, journal)
        except Exception as error:
            scope.ran[:] = before
            errors.append(error)
    raise errors[0]


def _make(call: Call, journal: Journal) -> arrays.Named:
    outputs = arrays.flatten(journal.during("infer", call.run))
    return {name: array._replace(role=arrays.FURTHER) for name, array in outputs.items()}


def _note_failure(call: Call, error: Exception) -> None:
    if isinstance(error, Unsupported):
        scope.leave_out(f"{call.name}: {error}")
        return
    said = quoting.without_inputs(f"{type(error).__name__}: {error}").partition("\n")[0]
    scope.leave_out(f"{call.name}, which raised {said[:200]}")
    scope.weaken(f"{call.name} could not be run")
