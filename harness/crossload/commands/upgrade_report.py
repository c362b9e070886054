"""What `crossload upgrade` found: for a terminal, as JSON, and as a pull request's body."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from crossload.core.results import Result
from crossload.core.verdicts import Verdict
from crossload.diagnosis.upgrade import Held, Upgrade
from crossload.reports import findings, text
from crossload.reports.causes import cause_of
from crossload.util.printable import count_of, listing, printable

SCHEMA = 1
_MAX_CHARACTERS = 240


@dataclass(frozen=True)
class UpgradeReport:
    found: Upgrade
    # The command that applies it, and the path of its constraints.
    command: str
    constraints: str
    # Those with which another command finds the project.
    flags: Sequence[str]

    def as_json(self) -> dict[str, object]:
        found = self.found
        spelling = found.space.spelling
        return {
            "schema": SCHEMA,
            "verified": found.is_verified,
            "safe": {spelling(name): str(version) for name, version in found.safe.items()},
            "held": list(map(self._entry, found.held)),
            "baseline": {spelling(name): str(v) for name, v in found.space.baseline.items()},
            "python": found.space.base.lock.versions["python"],
            "matched": list(found.matched),
            "weak": [cell for cell, result in found.matched.items() if result.weak],
            "unchecked": [
                {"cell": cell, "verdict": result.verdict, "message": printable(result.message)}
                for cell, result in found.unchecked.items()
            ],
            "environments": found.environments,
            "constraints": self.constraints,
            "apply": self.command if self._changes else None,
        }

    def for_terminal(self) -> Iterator[str]:
        yield self._headline
        width = max((len(name) for name, _, _ in self._changes), default=0)
        yield from (f"  {name:<{width}}  {old} -> {new}" for name, old, new in self._changes)
        for held in self.found.held:
            yield f"\nheld: {self._at(held)}. {held.first_bad} is the first bad release."
            yield f"  models: {', '.join(_names(held.broken))}"
            yield from (f"  cause: {cause}" for cause in _causes(held, is_public=False))
            if held.untried:
                yield f"  not tried: {listing(list(map(str, held.untried)), 8)}"
            yield f"  way out: {self._advice(held)}"
            yield from (f"    {command}" for command in self._migrations(held))
        for title, results in self._doubts():
            yield f"\n{title}"
            yield from (f"  {r.cell.case.name}: {_why(r, is_public=False)}" for r in results)
        environments = count_of(self.found.environments, "environment")
        yield f"\nThe versions are in {self.constraints}. It took {environments}."
        if self._changes:
            yield f"To apply them:\n  {self.command}"

    def as_markdown(self) -> Iterator[str]:
        yield f"### {self._headline}"
        if self._changes:
            yield from ("", "| package | from | to |", "| --- | --- | --- |")
            yield from (f"| {_code(name)} | {old} | {new} |" for name, old, new in self._changes)
        for held in self.found.held:
            models = ", ".join(map(_code, _names(held.broken)))
            yield from (
                "",
                f"**Held: {self._at(held)}.** {held.first_bad} is the first bad release.",
            )
            yield f"- Models: {models}"
            yield from (f"- Cause: {_code(cause)}" for cause in _causes(held, is_public=True))
            setting = _setting(held)
            yield f"- Way out: {self._advice(held, setting and _code(setting)).rstrip(':')}"
        for title, results in self._doubts():
            yield from ("", f"**{title}**")
            for result in results:
                yield f"- {_code(result.cell.case.name)}: {_code(_why(result, is_public=True))}"

    @property
    def _changes(self) -> list[tuple[str, str, str]]:
        space = self.found.space
        old, new = space.baseline, self.found.safe
        return [
            (space.spelling(name), str(old.get(name, "none")), str(new.get(name, "none")))
            for name in sorted({*old, *new})
            if old.get(name) != new.get(name)
        ]

    @property
    def _headline(self) -> str:
        found = self.found
        total = len(found.matched) + len(found.unchecked)
        matching = f"{len(found.matched)} of {count_of(total, 'model')} match"
        if total == 1 and found.matched:
            matching = "The model matches"
        if not found.is_verified:
            return f"Not verified: {matching}, and the others could not be checked."
        if not self._changes:
            return f"Nothing can be upgraded. {matching} with no change."
        return f"{matching} with {count_of(len(self._changes), 'package')} changed."

    def _at(self, held: Held) -> str:
        version = self.found.safe.get(held.package, "none")
        return f"{self.found.space.spelling(held.package)} {version} (newest {held.newest})"

    def _doubts(self) -> Iterator[tuple[str, list[Result]]]:
        if weak := [result for result in self.found.matched.values() if result.weak]:
            yield "Weak matches, which prove little:", weak
        if self.found.unchecked:
            yield "Not checked, and so not known to be safe:", list(self.found.unchecked.values())

    def _entry(self, held: Held) -> dict[str, object]:
        return {
            "package": self.found.space.spelling(held.package),
            "first_bad": str(held.first_bad),
            "cells": list(held.broken),
            "cause": "; ".join(_causes(held, is_public=False)),
            "models": _names(held.broken),
            "newest": str(held.newest),
            "untried": list(map(str, held.untried)),
            "way_out": self._advice(held).rstrip(":"),
            "migrate": self._migrations(held),
        }

    def _advice(self, held: Held, setting: str | None = None) -> str:
        pin = f"keep {self.found.space.spelling(held.package)} below {held.first_bad}"
        if setting := setting or _setting(held):
            return f"use {setting}, with which the outputs match, or {pin}"
        if self._migrations(held):
            return f"{pin}, retrain on {held.newest}, or try crossload migrate:"
        return f"{pin}, or mend the code and retrain on {held.newest}"

    def _migrations(self, held: Held) -> list[str]:
        """Saving again can help a file that does not load. It seldom changes what a model does."""
        cells = (r.cell for r in held.broken.values() if r.verdict in _OF_THE_FILE)
        words = ["crossload", "migrate", *self.flags]
        return [shlex.join([*words, f"{cell.artifact_id}/{held.reader}"]) for cell in cells]


_OF_THE_FILE = (Verdict.LOAD_ERROR, Verdict.INFER_ERROR, Verdict.CRASH)


def _names(results: Mapping[str, Result]) -> list[str]:
    return list(dict.fromkeys(result.cell.case.name for result in results.values()))


def _setting(held: Held) -> str | None:
    settings = {r.cause.setting if r.cause else None for r in held.broken.values()}
    return settings.pop() if len(settings) == 1 else None


def _causes(held: Held, is_public: bool) -> list[str]:
    """One for each kind of break. A mismatch's figures are those of its first model."""
    found: dict[object, str] = {}
    for result in held.broken.values():
        if result.cause:
            found.setdefault(result.cause.change, printable(result.cause.change))
        elif result.verdict is Verdict.MISMATCH:
            found.setdefault(result.verdict, _why(result, is_public))
        else:
            found.setdefault(cause_of(result), _why(result, is_public))
    return list(found.values())


def _why(result: Result, is_public: bool) -> str:
    """What is public quotes no value of an input."""
    message = result.quotable if is_public and result.quotable is not None else result.message
    said = text.headline("\n".join([*findings.list_changes(result)[:1], message]))
    said = text.shorten(re.sub(r" from '/[^']*'", "", said), _MAX_CHARACTERS)
    return said if result.verdict is Verdict.MATCH else f"{result.verdict}: {said}"


def _code(words: str) -> str:
    """In a code span, no markup, mention or link takes effect."""
    return f"`{' '.join(printable(words).replace('`', chr(39)).split())}`"
