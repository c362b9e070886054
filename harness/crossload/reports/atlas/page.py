"""The atlas as one HTML file. Its cells are data, of which atlas.js draws only those in view."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from importlib.resources import files

from crossload.core.verdicts import Verdict
from crossload.reports import html, text
from crossload.reports.atlas.changes import Change, find_changes
from crossload.reports.atlas.frameworks import Framework
from crossload.reports.causes import group
from crossload.reports.records import Record
from crossload.reports.survey import count_members
from crossload.util.printable import printable

_MAX_MESSAGE = 1500


class Kind(StrEnum):
    """What the atlas makes of a verdict, in the order in which it lists them."""

    SILENT = "silent"
    ERROR = "error"
    UNKNOWN = "unknown"
    WEAK = "weak"
    MATCH = "match"
    SKIPPED = "skipped"


def count_run(frameworks: Sequence[Framework]) -> int:
    """The cells in which a reader was given a saved model, and which have a verdict on it."""
    return sum(record.verdict.is_answer for one in frameworks for record in one.records)


def render_page(frameworks: Sequence[Framework]) -> str:
    messages: dict[str, int] = {}
    changes = [find_changes(framework) for framework in frameworks]
    packed = [_pack(*pair, messages) for pair in zip(frameworks, changes, strict=True)]
    script, style = (_read(name) for name in ("atlas.js", "atlas.css"))
    template = html.templates().get_template("atlas.html")
    return template.render(
        frameworks=frameworks,
        formats=sorted({record.format for one in frameworks for record in one.records}),
        cells=Counter(_kind(record) for one in frameworks for record in one.records),
        ran=count_run(frameworks),
        changes=sum(map(len, changes)),
        count_members=count_members,
        data={"frameworks": packed, "messages": list(map(_shorten, messages))},
        script=script,
        style=style,
        policy=f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}",
    )


def _pack(
    framework: Framework, changes: Sequence[Change], messages: dict[str, int]
) -> dict[str, object]:
    """A cell is a list, with places in `releases` and `messages`, as atlas.js unpacks it."""
    place = {name: at for at, name in enumerate(framework.releases)}
    onsets = {record.id: place[change.before] for change in changes for record in change.records}

    def pack_cell(record: Record) -> list[object]:
        said = messages.setdefault(record.message, len(messages))
        cell = [place[record.writer], place[record.reader], record.format, _kind(record), said]
        if not (record.verdict.is_failure or record.verdict.is_error):
            return cell
        known = record.known and printable(record.known)
        command = printable(framework.command(record))
        return [*cell, record.verdict, command, known, record.max_abs, onsets.get(record.id)]

    members = group(framework.records, lambda record: (record.member, record.subject, record.case))
    return {
        "name": printable(framework.name),
        "releases": [printable(name) for name in framework.releases],
        "labels": [printable(framework.label(name)) for name in framework.releases],
        "members": [
            [printable(name), printable(subject), list(map(pack_cell, records))]
            for (name, subject, _), records in sorted(members.items())
        ],
    }


def _kind(record: Record) -> Kind:
    if record.verdict.is_failure:
        return Kind.SILENT if record.is_silent else Kind.ERROR
    if record.verdict is Verdict.MATCH:
        return Kind.WEAK if record.weak else Kind.MATCH
    return Kind.UNKNOWN if record.verdict.is_error else Kind.SKIPPED


def _shorten(message: str) -> str:
    return text.shorten("\n".join(text.gist(message)), _MAX_MESSAGE)


def _read(name: str) -> str:
    return files("crossload.reports").joinpath("templates", name).read_text("utf-8")


def _digest(source: str) -> str:
    """The page allows no other script or style than its own."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
