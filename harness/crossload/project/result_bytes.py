"""Results as bytes, for the same crossload to read back. Their cells are kept by id."""

import pickle
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from datetime import date
from io import BytesIO

from crossload.core.results import Result
from crossload.core.steps import Cell
from crossload.core.verdicts import Verdict
from crossload.util.verbose import log


def dump_results(results: Sequence[Result]) -> bytes:
    _Pickler(file := BytesIO()).dump(results)
    return file.getvalue()


def load_results(content: bytes, cells: Mapping[str, Cell]) -> Sequence[Result]:
    """Gives none if they hold anything but crossload's own values, so no other code can run."""
    try:
        results: Sequence[Result] = _Unpickler(content, cells).load()
    except pickle.UnpicklingError as error:
        log.debug("results that were kept cannot be used: %s", error)
        return []
    return results


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: object) -> str | None:
        return value.id if isinstance(value, Cell) else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, cells: Mapping[str, Cell]) -> None:
        super().__init__(BytesIO(content))
        self._cells = cells

    def persistent_load(self, cell_id: str) -> Cell:
        return self._cells[cell_id]

    def find_class(self, module: str, name: str) -> object:
        if module.startswith("crossload.core.") or module in ("collections", "datetime"):
            found = super().find_class(module, name)
            if is_dataclass(found) or found in (Verdict, Counter, date):
                return found
        raise pickle.UnpicklingError(f"they name {module}.{name}")
