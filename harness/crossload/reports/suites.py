"""A suite's thousands of cells, as the counts and the causes that reports show in their place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from crossload.catalogue.suites import SUITES
from crossload.core.results import Result
from crossload.core.steps import Cell
from crossload.core.verdicts import Verdict
from crossload.reports.causes import by_members_cause, group
from crossload.reports.records import Record
from crossload.reports.survey import Survey, count_members, survey
from crossload.util.printable import count_of, listing

_MAX_SUBJECTS = 25
_MAX_MOVES = 6


@dataclass(frozen=True)
class SuiteRun:
    """The results of one entry of `cases:` that has a `suite`."""

    case: str
    suite: str
    results: Sequence[Result]

    @cached_property
    def survey(self) -> Survey:
        unit = SUITES[self.suite].unit if self.suite in SUITES else "subjects"
        return survey(list(map(Record.of, self.results)), unit)

    @cached_property
    def causes(self) -> list[list[Result]]:
        return by_members_cause(self.results)

    def first_causes(self, most: int) -> tuple[list[list[Result]], list[list[Result]]]:
        """Those to show, and the rest. Mismatches and errors each have room for `most`."""
        kinds = group(self.causes, lambda alike: alike[0].verdict is Verdict.MISMATCH).values()
        shown = [alike for causes in kinds for alike in causes[:most]]
        return shown, [alike for causes in kinds for alike in causes[most:]]


def find_suites(results: Iterable[Result]) -> list[SuiteRun]:
    found: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        if member := result.cell.case.member:
            found.setdefault((member.parent, member.suite), []).append(result)
    return [SuiteRun(case, suite, own) for (case, suite), own in found.items()]


def split(results: Sequence[Result]) -> tuple[list[Result], list[SuiteRun]]:
    """The results to show one by one, and the suites. A member that was run alone is the first."""
    suites = [run for run in find_suites(results) if len({r.cell.case for r in run.results}) > 1]
    counted = {result.cell for run in suites for result in run.results}
    return [result for result in results if result.cell not in counted], suites


def describe_extent(alike: Sequence[Result]) -> str:
    members = count_of(len({result.cell.case for result in alike}), "member")
    return f"{members}, {count_of(len(alike), 'cell')}"


def name_members(alike: Sequence[Result]) -> str:
    """By subject where several of its members are there. A mismatch has its largest error."""
    subjects = group(alike, lambda result: Record.of(result).subject)
    return listing([_name_subject(*entry) for entry in subjects.items()], _MAX_SUBJECTS)


def _name_subject(subject: str, results: Sequence[Result]) -> str:
    members = {Record.of(result).member for result in results}
    notes = [f"{len(members)} members"] if len(members) > 1 else []
    if error := max(r.max_abs or 0 if r.verdict is Verdict.MISMATCH else 0 for r in results):
        notes.append(f"by {error:.2g}")
    name = subject if len(members) > 1 else members.pop()
    return f"{name} ({', '.join(notes)})" if notes else name


def list_moves(alike: Iterable[Result]) -> Iterator[str]:
    """Where a cause shows, in a line for each format."""
    for name, results in group(alike, lambda result: result.cell.format).items():
        moves = dict.fromkeys(_describe_move(result.cell) for result in results)
        yield f"{name}: {listing(list(moves), _MAX_MOVES)}"


def _describe_move(cell: Cell) -> str:
    family = cell.reader.family
    prefix = f"{family}-" if family and family == cell.writer.family else ""
    return " -> ".join(side.name.removeprefix(prefix) for side in (cell.writer, cell.reader))


def describe_rest(rest: Sequence[Sequence[Result]]) -> Iterator[str]:
    """The causes that there is no room for. No silent change hides among errors."""
    for is_silent, causes in group(rest, lambda a: a[0].verdict is Verdict.MISMATCH).items():
        count = count_of(len(causes), "more cause")
        names = name_members([result for alike in causes for result in alike])
        yield f"index.html has {count} of {'mismatches' if is_silent else 'errors'}, in {names}"


def count_omissions(found: Survey) -> Iterator[str]:
    for kind, omissions in found.omissions.items():
        members = count_of(count_members(omissions), "member")
        yield f"{kind}: {members}, for {count_of(len(omissions), 'reason')}"
