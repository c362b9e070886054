"""Decodes a case's inputs here, where the model runs, since parsing is part of what changes.

The host's decoding of the same files is beside them. It stands in where this environment lacks the
decoder, or the model raises on pandas's frame. Whatever the writer settles, its readers follow.
"""

import json
import os
from importlib.util import find_spec
from typing import Any, Callable, Dict, Optional, TypeVar

import numpy as np

from crossload_worker.base import records, scope
from crossload_worker.base.journal import Journal
from crossload_worker.sdk import arrays, tables
from crossload_worker.sdk.signatures import InputError, Runner
from crossload_worker.steps.decoding import clips, frames, images

T = TypeVar("T")
_CHOICE = "decoding.json"
# The name of each decoder, and the modules of which it takes one.
_PANDAS = ("pandas", ["pandas"])
_NEEDS = {
    "csv": [_PANDAS],
    "jsonl": [_PANDAS],
    "parquet": [_PANDAS, ("pyarrow", ["pyarrow", "fastparquet"])],
    "feather": [_PANDAS, ("pyarrow", ["pyarrow"])],
    "images": [("Pillow", ["PIL"])],
    "clips": [],
}


class Decoder:
    def __init__(
        self, folder: str, journal: Journal, role: str, labels: Optional[str] = None
    ) -> None:
        """`role` names this environment in a report. `labels` is an input that no model gets."""
        self._labels = labels
        self._folder = folder
        self._journal = journal
        self._role = role
        raw = records.read(os.path.join(folder, "raw", "index.json")) or {"inputs": []}
        self._entries = raw["inputs"]
        self._no_fallback = raw.get("no_fallback", "")
        self._has_fallback = os.path.exists(os.path.join(folder, "index.json"))
        choice = records.read(os.path.join(folder, _CHOICE))
        self._is_settled = choice is not None
        # Why the host's decoding is used, and the columns that are read as text.
        self._choice: Dict[str, Any] = choice or {"schema": 1, "by_host": "", "text": []}
        self._process: Optional[Callable[[Any], Any]] = None
        # A .txt file's, for a model that turns out to take text.
        self._lines = records.read(os.path.join(folder, "lines.json"))

    def fit(self, runner: Callable[[], Runner]) -> None:
        """Take up what the model knows of its inputs."""
        if self._lines and not self._is_settled and not self._choice.get("lines"):
            self._choice["lines"] = runner().takes_text
        if self._choice.get("lines") or self._choice["by_host"] or self._find_missing_decoder():
            return
        for entry in self._entries:
            if entry["kind"] == "clips":
                self._process = runner().process_clips
            elif entry.get("processor"):
                self._process = runner().process_images
            elif not entry["name"] and not self._is_settled:
                known = runner().known_texts()
                self._choice["text"] = frames.misread_columns(self._path(entry), entry, known)

    def load(self) -> Any:
        """A data frame or a dict of arrays, anew each time."""
        if self._choice.get("lines"):
            if self._lines["blank"]:
                scope.leave_out(f"the {self._lines['blank']} blank lines of the inputs")
            return {"text": np.array(self._lines["lines"])}
        if self._lines and self._lines["no_table"]:
            raise InputError(f"the model takes no text. As a table, {self._lines['no_table']}")
        for entry in self._entries:
            for text in entry.get("left_out", []):
                scope.leave_out(text)
            for text in entry.pop("warnings", []):
                self._journal.note("warning", text=text)
        lacking = self._find_missing_decoder()
        if lacking and not self._choice["by_host"]:
            if not self._has_fallback:
                raise InputError(f"the inputs need {lacking}, which is absent. {self._no_fallback}")
            self._choice["by_host"] = (
                f"decoding the inputs: {self._role} has no {lacking}, so crossload decoded them"
            )
        if self._choice["by_host"]:
            scope.leave_out(self._choice["by_host"])
            return arrays.load(self._folder)
        return self._decode()

    def with_fallback(self, feed: Callable[[], T]) -> T:
        """Call what loads and feeds the inputs. A .txt file that fails as a table is lines."""
        try:
            return self._with_hosts_table(feed)
        except MemoryError:
            raise
        except Exception as error:
            if not self._lines or self._is_settled or self._choice.get("lines"):
                raise
            self._choice["lines"] = True
            try:
                return feed()
            except Exception:
                raise error from None

    def _with_hosts_table(self, feed: Callable[[], T]) -> T:
        """If it raises on pandas's frame, call it on the host's."""
        try:
            return feed()
        except MemoryError:
            raise
        except Exception as error:
            is_table = any(entry["kind"] not in ("images", "clips") for entry in self._entries)
            is_chosen = self._is_settled or self._choice["by_host"] or self._choice.get("lines")
            if is_chosen or not is_table:
                raise
            self._journal.hint = self._no_fallback
            changes = self._fallback_changes() if self._has_fallback else ""
            if not changes:
                raise
            before = list(scope.left_out)
            self._choice["by_host"] = (
                f"pandas's own reading of the table, on which {self._role} raised "
                f"{type(error).__name__}. crossload {changes}"
            )
            try:
                return feed()
            except Exception as second:
                self._choice["by_host"] = ""
                scope.left_out[:] = before
                # If pandas's frame only lacks a column, the other error says more.
                raise (second if isinstance(error, InputError) else error) from None

    def save_choice(self, folder: str) -> None:
        if self._entries or self._lines:
            with open(os.path.join(folder, _CHOICE), "w", encoding="utf-8") as file:
                json.dump(self._choice, file)

    def _decode(self) -> Any:
        if self._entries and not self._entries[0]["name"]:
            (entry,) = self._entries
            if self._choice["text"]:
                scope.leave_out(
                    f"pandas's own typing of {scope.listing(self._choice['text'])}, which the "
                    "model knows as text"
                )
            return frames.read(self._path(entry), entry, self._choice["text"])
        inputs = arrays.load(self._folder)
        held_back = {name: inputs[name] for name in inputs if name == self._labels}
        for entry in self._entries:
            paths = [os.path.join(self._folder, "raw", name) for name in entry["files"]]
            name = entry["name"]
            process = self._process if len(inputs) - len(held_back) == 1 else None
            if entry["kind"] == "clips":
                sounds = clips.read(paths, entry, inputs[name])
                if process:
                    return dict(clips.process(sounds, process), **held_back)
                inputs[name] = clips.as_batch(sounds)
            elif entry["kind"] == "images":
                processed = images.process(paths, entry, process) if entry["processor"] else None
                if processed is not None:
                    return dict(processed, **held_back)
                inputs[name] = images.read(paths, entry["settings"])
            else:
                inputs[name] = frames.as_matrix(frames.read(paths[0], entry))
        return inputs

    def _fallback_changes(self) -> str:
        """In words, how the host's table differs from pandas's. Empty if it does not."""
        try:
            own = self._decode()
        except Exception:
            return "typed every column"
        theirs = arrays.load(self._folder)
        if tables.is_frame(own):
            return frames.describe_changes(own, theirs)
        is_alike = all(own[name].shape == theirs[name].shape for name in own)
        return "" if is_alike else "dropped the empty rows"

    def _find_missing_decoder(self) -> str:
        needs = (need for entry in self._entries for need in _NEEDS[entry["kind"]])
        return next((name for name, modules in needs if not any(map(find_spec, modules))), "")

    def _path(self, entry: Dict[str, Any]) -> str:
        return os.path.join(self._folder, "raw", entry["files"][0])
