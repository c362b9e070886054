"""Edits `known` in the text of a matrix, and leaves every other character as it was."""

import codecs
import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from crossload.util.errors import UsageError

# By an entry's place under `known`, the places of some of its cells, or None for all of it.
Removals = Mapping[int, Sequence[int] | None]

_LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|$)")
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class LayoutError(UsageError):
    """The file is written in a way that this edit cannot keep."""


def edit_known(data: bytes, added: Sequence[Mapping[str, object]], removed: Removals) -> bytes:
    """The result is parsed again, and must say what the file did but for these changes."""
    encoding = _UTF16.get(data[:2], "utf-8")
    before = _Document(data.decode(encoding))
    try:
        shorter = _Document(before.without(removed)) if removed else before
        after = _Document(shorter.with_entries(added)) if added else shorter
    except yaml.YAMLError as error:
        raise LayoutError("the edit would not be valid YAML, maybe for an anchor") from error
    wanted, found = _plain(before.root), _plain(after.root)
    entries = [*_without(_as_list(wanted.pop("known", "")), removed), *_as_parsed(added)]
    is_right = sorted(map(repr, _as_list(found.pop("known", "")))) == sorted(map(repr, entries))
    if not is_right or found != wanted:
        raise LayoutError("the edit would change more than those entries, maybe through an alias")
    return after.text.encode(encoding)


class _Document:
    def __init__(self, text: str) -> None:
        self.text = text
        self.root: Any = yaml.compose(text, yaml.BaseLoader)
        self._lines: list[str] = _LINE.findall(text)
        ending = re.search("\r\n|\r|\n", text)
        self._newline = ending[0] if ending else "\n"

    def without(self, removed: Removals) -> str:
        _, known = _find(self.root, "known")
        gone = set[int]()
        for place, cells in removed.items():
            if cells is None:
                gone.update(self._lines_of_item(known, place))
            else:
                _, listed = _find(_block_items(known)[place], "cells")
                gone.update(line for cell in cells for line in self._lines_of_item(listed, cell))
        return "".join(line for number, line in enumerate(self._lines) if number not in gone)

    def with_entries(self, entries: Sequence[Mapping[str, object]]) -> str:
        key, known = _find(self.root, "known")
        margin = " " * self.root.start_mark.column
        if self.root.flow_style and not key:
            return self._open_with(self.root, f"known: {_dump(entries, flow=True)}")
        if not key:
            block = _indent(f"known:\n{_indent(_dump(entries), '  ')}", margin)
            return self._insert(self._line_after(self.root, with_comments=True), f"\n{block}")
        if not _as_list(_plain(known)) and not self.root.flow_style:
            start, end = known.start_mark.index, known.end_mark.index
            emptied = _Document(self.text[:start].rstrip(" ") + self.text[end:])
            return emptied._insert(key.start_mark.line + 1, _indent(_dump(entries), f"{margin}  "))
        if isinstance(known, yaml.SequenceNode) and known.flow_style:
            return self._open_with(known, _dump(entries, flow=True)[1:-1])
        last = self._lines_of_item(known, -1)
        return self._insert(
            last.stop, _indent(_dump(entries), self._lines[last.start].partition("-")[0])
        )

    def _open_with(self, collection: Any, items: str) -> str:
        """At the start of a `{...}` or a `[...]`, where no comment or last comma is in the way."""
        at = collection.start_mark.index + 1
        return f"{self.text[:at]}{items}{', ' if collection.value else ''}{self.text[at:]}"

    def _insert(self, line: int, block: str) -> str:
        head = "".join(self._lines[:line])
        block = block if head.endswith(("\r", "\n")) else f"\n{block}"
        return head + block.replace("\n", self._newline) + "".join(self._lines[line:])

    def _lines_of_item(self, sequence: Any, place: int) -> range:
        item = _block_items(sequence)[place]
        above = range(item.start_mark.line, -1, -1)
        dash = next((n for n in above if self._lines[n].lstrip().startswith("-")), above[0])
        return range(dash, self._line_after(item))

    def _line_after(self, node: Any, with_comments: bool = False) -> int:
        """A block ends only where the next thing starts, past any comments on that."""
        line: int = node.end_mark.line
        if self._lines[line][: node.end_mark.column].strip():
            line += 1
        passed = ("",) if with_comments else ("", "#")
        while self._lines[line - 1].strip()[:1] in passed:
            line -= 1
        return line


class _Dumper(yaml.SafeDumper):
    """Indents a list under its key, and spells out a date each time, as people do."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True


def _dump(entries: Sequence[Mapping[str, object]], flow: bool = False) -> str:
    text = yaml.dump(
        list(entries),
        Dumper=_Dumper,
        default_flow_style=flow,
        sort_keys=False,
        allow_unicode=True,
        width=1 << 30,
    )
    return text.strip() if flow else text


def _indent(block: str, margin: str) -> str:
    return re.sub("^(?=.)", margin, block, flags=re.MULTILINE)


def _find(mapping: Any, name: str) -> tuple[Any, Any]:
    return next(((key, value) for key, value in mapping.value if key.value == name), (None, None))


def _block_items(sequence: Any) -> list[Any]:
    if not isinstance(sequence, yaml.SequenceNode) or sequence.flow_style:
        raise LayoutError("it is not a list with a `-` before each item")
    return list(sequence.value)


def _plain(node: Any) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {key.value: _plain(value) for key, value in node.value}
    return list(map(_plain, node.value)) if isinstance(node.value, list) else node.value.strip()


def _as_parsed(entries: Sequence[Mapping[str, object]]) -> list[Any]:
    return [{k: v if isinstance(v, list) else str(v) for k, v in e.items()} for e in entries]


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str):  # One of the spellings of null.
        return []
    return value if isinstance(value, list) else [value]


def _without(entries: list[Any], removed: Removals) -> list[Any]:
    kept = copy.deepcopy(entries)
    for place, cells in removed.items():
        for cell in sorted(cells or (), reverse=True):
            del kept[place]["cells"][cell]
    return [entry for place, entry in enumerate(kept) if removed.get(place, ()) is not None]
