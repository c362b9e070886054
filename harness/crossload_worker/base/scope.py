"""What this process's one step called, and what it did for the model or did not do."""

from contextlib import contextmanager
from typing import Any, Dict, Iterator, List, Optional

ran: List[str] = []
# In words, each part of the model or of the input's path that did not run here, and why.
left_out: List[str] = []
# Why a match would mean little.
weaknesses: List[str] = []
_rows: List[int] = []
_coverage: List[Any] = []


def call(model: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
    called(method)
    return getattr(model, method)(*arguments, **keywords)


def called(entry_point: str) -> None:
    _add(ran, entry_point)


def leave_out(what: str) -> None:
    _add(left_out, what)


def weaken(why: str) -> None:
    _add(weaknesses, why)


@contextmanager
def unrecorded() -> Iterator[None]:
    """Forget what is said during a trial call, as that is not of the user's inputs."""
    saved = [(said, list(said)) for said in (ran, left_out, weaknesses)]
    try:
        yield
    finally:
        for said, before in saved:
            said[:] = before


def count_rows(inputs: Any) -> None:
    """A frame's rows, or the first axis of the first array that has one."""
    shapes = [inputs.shape] if hasattr(inputs, "shape") else [v.shape for v in inputs.values()]
    _rows[:] = [next((shape[0] for shape in shapes if shape), 1)] if shapes else []


def note_coverage(unit: str, reached: int, total: int) -> None:
    _coverage[:] = [unit, int(reached), int(total)]


def record() -> Dict[str, Any]:
    rows: Optional[int] = _rows[0] if _rows else None
    said = {"ran": ran, "left_out": left_out, "weaknesses": weaknesses}
    return dict(said, rows=rows, coverage=_coverage)


def listing(names: Any, most: int = 10) -> str:
    texts = list(map(str, names))
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def _add(found: List[str], text: str) -> None:
    if text not in found:
        found.append(text)
