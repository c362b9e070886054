"""Expands a suite into a case for each member that its writers list."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from crossload.core.matrix import Case, Environment, Tolerance
from crossload.core.suites import Member
from crossload.util.errors import UsageError
from crossload.util.names import as_name
from crossload.util.yaml_nodes import nearest


@dataclass(frozen=True)
class Listed:
    """What one release says of a member. crossload_worker.sdk.suites.Member has the fields."""

    name: str
    subject: str
    formats: Sequence[str] | None
    left_out: str | None
    tolerance: Sequence[float] | None

    def why_not(self, format_name: str) -> str | None:
        if self.left_out or self.formats is None or format_name in self.formats:
            return self.left_out
        return f"this release cannot save it as {format_name}"


def expand_suite(case: Case, listings: Mapping[Environment, Sequence[Listed]]) -> Iterator[Case]:
    assert case.suite
    by_member: dict[str, dict[str, Listed]] = {}
    for writer, listing in listings.items():
        for listed in listing:
            by_member.setdefault(listed.name, {})[writer.name] = listed
    if len(listings) == len(case.writers):
        _require_matches(case, list(by_member))
    for name in sorted(filter(case.suite.takes, by_member)):
        member = _as_case(case, tuple(listings), by_member[name])
        if member.formats:
            yield member


def _require_matches(case: Case, names: Sequence[str]) -> None:
    assert case.suite
    for pattern in case.suite.include:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise UsageError(
                f"{case.location}: `{pattern}` matches no member of the suite. "
                f"{nearest(pattern, names)}"
            )
    if not any(map(case.suite.takes, names)):
        raise UsageError(f"{case.location}: no member of the suite is left.")


def _as_case(case: Case, writers: tuple[Environment, ...], found: Mapping[str, Listed]) -> Case:
    assert case.suite
    first = next(iter(found.values()))
    formats = tuple(
        name
        for name in case.formats
        if any(one.formats is None or name in one.formats for one in found.values())
    )
    left_out = {
        (writer, name): reason
        for writer, listed in found.items()
        for name in formats
        if (reason := listed.why_not(name))
    }
    absent = tuple(writer.name for writer in writers if writer.name not in found)
    return replace(
        case,
        name=f"{case.name}-{as_name(first.name)}",
        formats=formats,
        writers=writers,
        tolerance=_tolerance(case.tolerance, first),
        suite=None,
        member=Member(case.suite.name, case.name, first.name, first.subject, absent, left_out),
    )


def _tolerance(given: Tolerance, listed: Listed) -> Tolerance:
    """The user's may name outputs that only some members have."""
    if listed.tolerance and given.rtol is None and given.atol is None:
        given = replace(given, rtol=listed.tolerance[0], atol=listed.tolerance[1])
    return replace(given, shared=True)
