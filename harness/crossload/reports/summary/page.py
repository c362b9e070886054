"""Markdown in which users' text stays text, and which fits a comment on a pull request."""

import re
from collections.abc import Iterable, Sequence

from crossload.util.printable import printable

# GitHub takes 65,536 characters in a comment. The rest of 60,000 is for saying what was cut.
_MAX_CHARACTERS = 59_000


class Page:
    def __init__(self, title: str) -> None:
        self._lines = [f"### crossload: {title}"]

    def add(self, lines: Sequence[str], noun: str) -> None:
        """Add a paragraph, list or table, as far as there is room. `noun` is what its lines are."""
        self.add_lazily(lines, len(lines), noun)

    def add_lazily(self, lines: Iterable[str], count: int, noun: str) -> None:
        """Those of the `count` lines that there is no room for are never made."""
        if not count:
            return
        self._lines.append("")
        size = len(str(self))
        for number, line in enumerate(lines):
            size += len(line) + 1
            if size > _MAX_CHARACTERS:
                self._lines += ["", f"index.html has {count - number} more {noun}."]
                return
            self._lines.append(line)

    def fold(self, title: str, lines: Sequence[str], noun: str) -> None:
        if lines:
            self._lines += ["", f"<details><summary>{title}</summary>"]
            self.add(lines, noun)
            self._lines += ["", "</details>"]

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return list(map(table_row, (head, ["---"] * len(head), *rows)))


def table_row(cells: Sequence[str]) -> str:
    # A bar ends a table's cell even inside a code span.
    escaped = (cell.replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(escaped)} |"


def code(words: str) -> str:
    """In a code span, no markup, mention or link takes effect."""
    words = " ".join(printable(words).split()) or "-"
    fence = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    return f"{fence} {words} {fence}" if "`" in words else f"`{words}`"
