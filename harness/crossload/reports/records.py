"""The little of a cell that surveys need, whether it comes from a run or from its results.json."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from crossload.core.results import Result
from crossload.core.steps import Direction
from crossload.core.verdicts import Verdict


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    case: str
    # A case that is of no suite is its own member and subject.
    suite: str | None
    member: str
    subject: str
    format: str
    writer: str
    reader: str
    direction: Direction
    verdict: Verdict
    control: Verdict | None
    message: str
    # The outputs that differ, and by how much at most.
    outputs: tuple[str, ...]
    max_abs: float | None
    weak: bool
    # The reason of its waiver.
    known: str | None
    # Its writer's release does not have the member.
    is_absent: bool
    # Why the suite does not build it.
    left_out: str | None
    is_set_aside: bool

    @classmethod
    def of(cls, result: Result) -> Self:
        cell = result.cell
        member, writer = cell.case.member, cell.writer.name
        return cls(
            id=cell.id,
            case=cell.case.name,
            suite=member.suite if member else None,
            member=member.name if member else cell.case.name,
            subject=member.subject if member else cell.case.name,
            format=cell.format,
            writer=writer,
            reader=cell.reader.name,
            direction=cell.direction,
            verdict=result.verdict,
            control=result.control,
            message=result.message,
            outputs=tuple(result.differences),
            max_abs=result.max_abs,
            weak=result.weak,
            known=result.waiver.reason if result.waiver else None,
            is_absent=bool(member and writer in member.absent),
            left_out=member.left_out.get((writer, cell.saved_format)) if member else None,
            is_set_aside=result.is_set_aside,
        )

    @classmethod
    def parse(cls, cell: Mapping[str, Any]) -> Self:
        """From an entry of `cells`. What 0.1.0 did not write may be missing."""
        member = cell.get("member") or {}
        return cls(
            id=cell["id"],
            case=cell["case"],
            suite=member.get("suite"),
            member=member.get("name", cell["case"]),
            subject=member.get("subject", cell["case"]),
            format=cell["format"],
            writer=cell["writer"],
            reader=cell["reader"],
            direction=Direction(cell["direction"]),
            verdict=Verdict(cell["verdict"]),
            control=cell["control"] and Verdict(cell["control"]),
            message=cell["message"],
            outputs=tuple(cell.get("differences", ())),
            max_abs=cell["max_abs"],
            weak=cell["weak"],
            known=cell["reason"],
            is_absent=member.get("absent", False),
            left_out=member.get("left_out"),
            is_set_aside=cell.get("set_aside", False),
        )

    @property
    def is_silent(self) -> bool:
        """It loads and runs, and gives other answers than a writer that agrees with itself."""
        return self.verdict is Verdict.MISMATCH and self.control is not Verdict.MISMATCH
