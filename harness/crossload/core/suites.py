"""Suites, which stand for a framework's whole public surface, and their members."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class SuiteChoice:
    """A case's `suite`, with its `include` and `exclude`."""

    name: str
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def takes(self, member: str) -> bool:
        is_included = not self.include or any(fnmatchcase(member, p) for p in self.include)
        return is_included and not any(fnmatchcase(member, p) for p in self.exclude)


@dataclass(frozen=True, eq=False)
class Member:
    """One class or operator of a suite, with one choice of settings. It is a case of its own."""

    suite: str
    # The entry of `cases:` that it comes from.
    parent: str
    name: str
    # The class or operator. Members that differ in a setting share it.
    subject: str
    # The writers whose release does not have it.
    absent: tuple[str, ...] = ()
    # Why the suite does not build it, by writer and format.
    left_out: Mapping[tuple[str, str], str] = field(default_factory=dict)

    def why_skipped(self, writer: str, format_name: str) -> str | None:
        if writer in self.absent:
            return f"{writer} does not have it"
        reason = self.left_out.get((writer, format_name))
        return reason and f"left out: {reason}"
