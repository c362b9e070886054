"""Runs a model on probes: rows that are made up to reach what the user's rows may not.

The writer makes them, drops those that it refuses, and stores the rest with the inputs. Every
reader is then held to all that is stored. No failure in making them is a fault of the model.
"""

import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from functools import partial
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

import numpy as np

from crossload_worker.base import choices, records, scope
from crossload_worker.base.journal import Journal
from crossload_worker.sdk import adapters, arrays, batches
from crossload_worker.sdk.signatures import Runner
from crossload_worker.steps import probe_batches

FOLDER = "probes"
# Gives the outputs for a batch.
Infer = Callable[[Any], arrays.Named]
# The most calls that a search for refused rows makes, and the most that a batch's outputs hold.
_MAX_CALLS = 200
_MAX_BYTES = 96 << 20


class _Unusable(Exception):
    """The text says why a batch is no use, and follows its name."""


class Probes:
    """The probes of one step: those that it makes as a writer, or those that it was given."""

    def __init__(self, inputs: str, journal: Journal, seed: int) -> None:
        self._folder = os.path.join(inputs, FOLDER)
        self._journal = journal
        self._seed = seed
        stored = records.read(os.path.join(self._folder, "index.json"))
        # `main` says that the inputs are probes themselves. `batches` names the further ones.
        self._index = stored or {"schema": 1, "main": False, "batches": [], "left_out": []}
        self._batches: List[Any] = []

    @property
    def are_main(self) -> bool:
        return bool(self._index["main"])

    @property
    def has_further(self) -> bool:
        return bool(self._index["batches"])

    def make_main(self, maker: Runner, infer: Infer) -> Any:
        """Make the inputs of a model that was given none. None if it has no probes."""
        if maker.probes:
            try:
                with scope.unrecorded():
                    batch = maker.probes(np.random.RandomState(self._seed), None)
                if batch is not None:
                    batch, _ = self._sift("probes", batch, infer)
                    self._index["main"] = True
                    return batch
            except Exception as error:
                self._leave_out(f"the probes, {_why(error)}. Random rows took their place")
        return None

    def make_further(
        self, maker: Runner, given: Any, infer: Infer, model: Any, main: arrays.Named
    ) -> arrays.Named:
        """Make the other batches, and give their outputs. `main` has those of the inputs."""
        outputs: arrays.Named = {}
        self._index["batches"], self._batches = [], []
        known = [array.values for array in main.values()]
        for name, made in self._propose(maker, given, infer, model):
            try:
                if probe_batches.estimate_bytes(name, known) > _MAX_BYTES:
                    raise _Unusable("whose outputs would be too large")
                batch, found = self._sift(name, made, infer)
            except Exception as error:
                self._leave_out(f"the batch {name}, {_why(error)}")
            else:
                self._index["batches"].append(name)
                self._batches.append(batch)
                outputs.update(_as_further(name, found))
        return outputs

    def replay(self, infer: Infer) -> arrays.Named:
        outputs: arrays.Named = {}
        for text in self._index["left_out"]:
            scope.leave_out(text)
        self._batches = []
        for number, name in enumerate(self._index["batches"]):
            folder = os.path.join(self._folder, str(number))
            batch = arrays.load(folder)
            self._batches.append(batch)
            with self.blaming(name, partial(arrays.load, folder), infer):
                outputs.update(_as_further(name, self._run(batch, infer)))
        return outputs

    @contextmanager
    def blaming(self, name: str, load: Callable[[], Any], infer: Infer) -> Iterator[None]:
        """Say which probe an error is about. The host reads this sentence, to shrink that row."""
        try:
            yield
        except Exception:
            row = self._find_first_refused(load(), infer)
            which = "the batch" if row is None else f"row {row} of the batch"
            self._journal.hint = f"It raised on {which} {name}, which the writer took."
            raise

    def note_coverage(self, maker: Runner, load: Callable[[], Any]) -> bool:
        """Count what the inputs and the probes reach, unless the writer has. False if nothing."""
        reached = choices.made.get("coverage") if choices.is_settled("coverage") else None
        if maker.coverage and not reached:
            try:
                with scope.unrecorded():
                    reached = maker.coverage([load(), *self._batches])
            except Exception as error:
                scope.leave_out(f"the count of what the rows reach: {type(error).__name__}")
        if reached:
            unit, count, total = reached
            scope.note_coverage(unit, count, total)
            choices.made["coverage"] = [unit, int(count), int(total)]
        return bool(reached)

    def save(self, outbox: str) -> None:
        if not (self.are_main or self.has_further or self._index["left_out"]):
            return
        folder = os.path.join(outbox, FOLDER)
        os.makedirs(folder)
        for number, batch in enumerate(self._batches):
            batches.save(batch, os.path.join(folder, str(number)))
        with open(os.path.join(folder, "index.json"), "w", encoding="utf-8") as file:
            json.dump(self._index, file)

    def _propose(
        self, maker: Runner, given: Any, infer: Infer, model: Any
    ) -> List[Tuple[str, Any]]:
        def from_the_model() -> Iterator[Tuple[str, Any]]:
            if maker.probes and not self.are_main:
                batch = maker.probes(np.random.RandomState(self._seed), given)
                if batch is not None:
                    yield "probes", batch

        def of_text() -> Iterator[Tuple[str, Any]]:
            # A model of token ids may have a tokenizer beside it.
            may_tokenize = maker.takes_text and probe_batches.has_token_ids(given)
            if may_tokenize and self._takes(probe_batches.PLAIN_TEXT, infer):
                return probe_batches.of_text(probe_batches.PLAIN_TEXT, maker)
            return probe_batches.of_text(given, maker)

        def of_shapes() -> Iterator[Tuple[str, Any]]:
            owner = adapters.owner(model)
            is_network = maker.signature or (owner and (owner.base or owner.placed))
            if is_network and not self.are_main:
                yield from probe_batches.of_sizes(given, maker)
                yield from probe_batches.of_lengths(given, maker)

        found: List[Tuple[str, Any]] = []
        for make in (from_the_model, of_text, of_shapes) if batches.count(given) else ():
            try:
                with scope.unrecorded():
                    found += make()
            except Exception as error:
                self._leave_out(f"some probes, {_why(error)}")
        return found

    def _sift(self, name: str, made: Any, infer: Infer) -> Tuple[Any, arrays.Named]:
        """Give the rows that the model takes, with their outputs."""
        batch = _as_stored(made)
        count = batches.count(batch)
        try:
            outputs = self._run(batch, infer)
        except MemoryError:
            raise
        except Exception:
            # Fewer rows would not be the size that is to be tried.
            kept = [] if name == "probes-odd-batch" else self._find_taken(batch, infer)
            if not kept:
                raise _Unusable(f"which the writer refuses ({_rows(count)})") from None
            batch = _as_stored(batches.take(batch, kept))
            outputs = self._run(batch, infer)
        _require_usable(outputs)
        dropped = count - batches.count(batch)
        if dropped:
            self._leave_out(f"{dropped} of the {count} rows of {name}, which the writer refuses")
        return batch, outputs

    def _find_taken(self, batch: Any, infer: Infer) -> List[int]:
        """Halve what is refused, the largest parts first. What is left unsettled is dropped."""
        kept: List[int] = []
        pending = _halves(list(range(batches.count(batch))))
        for _ in range(_MAX_CALLS):
            if not pending:
                break
            rows = pending.pop(0)
            if self._takes(batches.take(batch, rows), infer):
                kept += rows
            else:
                pending += _halves(rows)
        return sorted(kept)

    def _find_first_refused(self, batch: Any, infer: Infer) -> Optional[int]:
        """None if no row fails by itself."""
        rows = list(range(batches.count(batch)))
        while len(rows) > 1:
            first, second = _halves(rows)
            rows = second if self._takes(batches.take(batch, first), infer) else first
        return rows[0] if rows and not self._takes(batches.take(batch, rows), infer) else None

    def _takes(self, batch: Any, infer: Infer) -> bool:
        try:
            with scope.unrecorded():
                infer(batches.take(batch, range(batches.count(batch))))
        except Exception:
            return False
        return True

    def _run(self, batch: Any, infer: Infer) -> arrays.Named:
        # The writer has made more calls by now than a reader has.
        adapters.seed(self._seed)
        with scope.unrecorded():
            outputs = infer(batches.take(batch, range(batches.count(batch))))
            ran = list(scope.ran)
        for entry_point in ran:
            scope.called(entry_point)
        return outputs

    def _leave_out(self, text: str) -> None:
        scope.leave_out(text)
        self._index["left_out"].append(text)


def _as_stored(batch: Any) -> Any:
    """The writer must be given just what its readers will load."""
    folder = tempfile.mkdtemp()
    try:
        batches.save(batch, os.path.join(folder, "batch"))
        return arrays.load(os.path.join(folder, "batch"))
    finally:
        shutil.rmtree(folder)


def _require_usable(outputs: arrays.Named) -> None:
    filled = [array.values for array in outputs.values() if array.values.size]
    if not filled:
        raise _Unusable("for which there is no output")
    if any(values.dtype.kind in "fc" and np.isnan(values).all() for values in filled):
        raise _Unusable("for which an output is only NaN")
    if sum(values.nbytes for values in filled) > _MAX_BYTES:
        raise _Unusable("whose outputs are too large")


def _as_further(batch: str, outputs: arrays.Named) -> Dict[str, arrays.Array]:
    return {
        f"{batch}.{name}": array._replace(
            role=arrays.FURTHER, frame=array.frame and f"{batch}.{array.frame}"
        )
        for name, array in outputs.items()
    }


def _halves(rows: List[int]) -> List[List[int]]:
    middle = len(rows) // 2
    return [rows[:middle], rows[middle:]] if middle else []


def _why(error: Exception) -> str:
    """An error's own text could quote the user's rows."""
    if isinstance(error, _Unusable):
        return str(error)
    return f"which could not be made ({type(error).__name__})"


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"
