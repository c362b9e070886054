"""How much of its framework a suite tested in each writer, and why it did not test the rest."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from crossload.core.verdicts import Verdict
from crossload.reports import text
from crossload.reports.causes import Anonymizer, group
from crossload.reports.records import Record
from crossload.util.printable import printable


@dataclass(frozen=True)
class WriterCoverage:
    """A member is covered if its control matched, and a subject if one of its members is."""

    writer: str
    subjects: int
    covered_subjects: int
    members: int
    covered_members: int


@dataclass(frozen=True)
class Omission:
    """Members that were not tested for one reason, in some writer and format."""

    # Where it quotes a message, that is the first member's.
    reason: str
    members: Sequence[str]
    writers: Sequence[str]
    formats: Sequence[str]


@dataclass(frozen=True)
class Survey:
    # What its subjects are, in the plural.
    unit: str
    coverage: Sequence[WriterCoverage]
    left_out: Sequence[Omission]
    set_aside: Sequence[Omission]

    @property
    def omissions(self) -> dict[str, Sequence[Omission]]:
        kinds = {"left out": self.left_out, "set aside": self.set_aside}
        return {kind: found for kind, found in kinds.items() if found}

    def describe(self, own: WriterCoverage) -> str:
        return (
            f"{own.covered_subjects:,} of {own.subjects:,} {self.unit}, "
            f"{own.covered_members:,} of {own.members:,} members"
        )


def survey(records: Sequence[Record], unit: str) -> Survey:
    """Of the cells of one suite. A writer is held only to the members that its release has."""
    present = [record for record in records if not record.is_absent]
    anonymizer = Anonymizer({name for r in records for name in (r.member, r.subject)})

    def cause(record: Record) -> str:
        why, _, message = _why_set_aside(record).replace(record.writer, "#").partition(": ")
        # Its figures are all that such a message has.
        is_unsteady = record.control is Verdict.MISMATCH
        return why if is_unsteady else f"{why} {anonymizer.cause(message, record.subject)}"

    return Survey(
        unit,
        [_coverage(*writer) for writer in group(present, lambda r: r.writer).items()],
        _omissions([r for r in present if r.left_out], _why_left_out, _why_left_out),
        _omissions([r for r in present if r.is_set_aside], cause, _why_set_aside),
    )


def count_members(omissions: Sequence[Omission]) -> int:
    return len({member for omission in omissions for member in omission.members})


def _coverage(writer: str, records: Sequence[Record]) -> WriterCoverage:
    covered = [record for record in records if record.control is Verdict.MATCH]
    return WriterCoverage(
        writer,
        subjects=len({record.subject for record in records}),
        covered_subjects=len({record.subject for record in covered}),
        members=len({record.member for record in records}),
        covered_members=len({record.member for record in covered}),
    )


def _omissions(
    records: Sequence[Record], cause: Callable[[Record], Hashable], why: Callable[[Record], str]
) -> list[Omission]:
    found = [
        Omission(
            text.headline(why(alike[0])),
            members=list(dict.fromkeys(printable(record.member) for record in alike)),
            writers=list(dict.fromkeys(record.writer for record in alike)),
            formats=list(dict.fromkeys(record.format for record in alike)),
        )
        for alike in group(records, cause).values()
    ]
    return sorted(found, key=lambda omission: -len(omission.members))


def _why_left_out(record: Record) -> str:
    return record.left_out or ""


def _why_set_aside(record: Record) -> str:
    return record.message.removeprefix("set aside, as ")
