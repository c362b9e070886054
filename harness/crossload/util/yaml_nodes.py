"""YAML values that keep their spelling and know their line."""

import difflib
import math
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import NoReturn

import yaml

from crossload.util.errors import UsageError

MAX_BYTES = 1 << 20
MAX_DEPTH = 50
MAX_VALUES = 1_000_000
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def nearest(word: str, choices: Collection[str]) -> str:
    """A sentence that suggests what was meant."""
    spellings = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=0.5):
        return f"Did you mean `{spellings[close[0]]}`?"
    more = ", ..." if len(choices) > 20 else ""
    return f"Choose from: {', '.join(list(choices)[:20])}{more}."


@dataclass(frozen=True)
class Node:
    raw: yaml.Node
    file: Path
    # The key that it stands under, for messages.
    label: str
    # What `{name}` stands for in a path.
    name: str | None = None

    @property
    def location(self) -> str:
        return f"{os.path.relpath(self.file)}:{self.raw.start_mark.line + 1}"

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.raw, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.raw, yaml.SequenceNode)

    @property
    def is_null(self) -> bool:
        plain = isinstance(self.raw, yaml.ScalarNode) and not self.raw.style
        return plain and self.raw.value in ("", "~", "null", "Null", "NULL")

    def fail(self, message: str) -> NoReturn:
        raise UsageError(f"{self.location}: {message}")

    def text(self) -> str:
        if not isinstance(self.raw, yaml.ScalarNode):
            self.fail(f"`{self.label}` must be a single value. Quote it if it holds `: ` or `[`.")
        if self.is_null or not self.raw.value.strip():
            hint = " A value that starts with `>` or `|` must be quoted." if self.raw.style else ""
            self.fail(f"`{self.label}` is empty.{hint}")
        text = str(self.raw.value).strip()
        return text if self.name is None else text.replace("{name}", self.name)

    def choice(self, choices: Collection[str], noun: str) -> str:
        if self.text() not in choices:
            self.fail(f"unknown {noun} `{self.text()}`. {nearest(self.text(), choices)}")
        return self.text()

    def number(self) -> float:
        try:
            value = float(self.text())
        except ValueError:
            self.fail(f"`{self.label}` must be a number such as 0.5 or 1e-5, not `{self.text()}`.")
        if not math.isfinite(value) or value < 0:
            self.fail(f"`{self.label}` must be finite and not negative, not `{self.text()}`.")
        return value

    def integer(self, least: int, most: int) -> int:
        value = self.number()
        if not value.is_integer() or not least <= value <= most:
            self.fail(f"`{self.label}` must be a whole number from {least} to {most}.")
        return int(value)

    def boolean(self) -> bool:
        if self.text().lower() not in _BOOLEANS:
            self.fail(f"`{self.label}` must be true or false, not `{self.text()}`.")
        return _BOOLEANS[self.text().lower()]

    def day(self) -> date:
        try:
            return date.fromisoformat(self.text())
        except ValueError:
            self.fail(f"`{self.label}` must be a date as YYYY-MM-DD, not `{self.text()}`.")

    def as_path(self) -> Path:
        """A path, relative to the matrix."""
        return Path(os.path.abspath(self.file.parent / os.path.expanduser(self.text())))

    def path(self) -> Path:
        """A file or folder that exists."""
        if not os.path.exists(path := self.as_path()):
            hint = f"Paths are relative to {self.file.name}."
            hint = "Write paths with `/`, not `\\`." if "\\" in self.text() else hint
            self.fail(f"{self.text()} does not exist. {hint}")
        return path

    def each(self) -> list["Node"]:
        """A list's items. One value stands for a list of one."""
        if isinstance(self.raw, yaml.SequenceNode):
            return [replace(self, raw=item) for item in self.raw.value]
        return [] if self.is_null else [self]

    def pairs(self) -> list[tuple["Node", "Node"]]:
        """A mapping's keys and values, with `<<` merged in."""
        if self.is_null:
            return []
        if not self.is_mapping:
            self.fail(f"`{self.label}` must be a mapping, as in `key: value`.")
        found: dict[str, tuple[Node, Node]] = {}
        for raw_key, raw_value in self.raw.value:
            key = Node(raw_key, self.file, "a key")
            if first := found.get(key.text()):
                key.fail(f"duplicate key `{key.text()}`; the first is at {first[0].location}.")
            found[key.text()] = key, replace(self, raw=raw_value, label=key.text())
        if "<<" in found:
            for merged in found.pop("<<")[1].each():
                for key, value in merged.pairs():
                    found.setdefault(key.text(), (key, value))
        return list(found.values())

    def keys(self, allowed: Collection[str]) -> dict[str, "Node"]:
        """A mapping whose keys are all among these."""
        for key, value in self.pairs():
            if key.text().isdigit() and value.is_null:
                key.fail(f"unknown key `{key.text()}`. Write decimals with a point, not a comma.")
        return {key.choice(allowed, "key"): value for key, value in self.pairs()}

    def require(self, found: Collection[str], *needed: str) -> None:
        for key in needed:
            if key not in found:
                self.fail(f"`{self.label}` needs `{key}:`.")


def parse(path: Path) -> Node:
    shown = os.path.relpath(path)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {shown}: {error.strerror}. Name a matrix with -f.") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{shown} is over the limit of {MAX_BYTES >> 20} MiB.")
    try:
        _check_size(data, shown)
        raw = yaml.compose(data, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        # A line that lacks its colon is noticed only on the next.
        mark = error.context_mark if "simple key" in str(error.context) else error.problem_mark
        line, text = (mark.line + 1, mark.get_snippet(max_length=1000)) if mark else (1, None)
        # So is one whose colon has a no-break space after it.
        above = (mark.buffer or "").splitlines()[line - 2] if mark and line > 1 else ""
        if "mapping values" in str(error.problem) and ":\N{NO-BREAK SPACE}" in above:
            line = line - 1
            text = above
        raise UsageError(f"{shown}:{line}: {_explain(error, text or '')}") from None
    except yaml.YAMLError as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"{shown} is not UTF-8 text ({cause}). Save it as UTF-8.") from None
    if raw is None:
        raise UsageError(f"{shown} is empty.")
    return Node(raw, path, path.name)


def _check_size(data: bytes, shown: str) -> None:
    """Count the values as if aliases were expanded, without expanding them."""
    total = 0
    sizes = dict[str | None, int]()
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(data, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # An alias inside its own anchor has no end.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = total - before
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if total > MAX_VALUES:
            raise UsageError(f"{shown} holds over {MAX_VALUES:,} values once aliases are expanded.")
        if len(open_collections) > MAX_DEPTH:
            raise UsageError(f"{shown} is nested more than {MAX_DEPTH} deep.")


def _explain(error: yaml.MarkedYAMLError, line: str) -> str:
    said = ", ".join(filter(None, (error.context, error.problem)))
    if "\N{NO-BREAK SPACE}" in line:
        return "this line holds a no-break space, as pasted text often does. Use a plain space."
    if "{name}" in line:
        return "a path with `{name}` in it must be quoted here."
    if "'\\t'" in said:
        return "YAML does not allow a tab here. Use spaces."
    if "alias" in said or "block scalar" in said or "'>'" in said:
        return f"{said}. A value that starts with `*` or `>` must be quoted."
    return f"{said}."
