"""`crossload accept`: records the last run's failures under `known`."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from crossload.commands.options import project_options, run_options
from crossload.config.known_editor import LayoutError, Removals, edit_known
from crossload.core.results import Result
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.judging.symptoms import find_symptoms
from crossload.judging.waivers import find_obsolete
from crossload.project.last_run import LastRun
from crossload.project.project import Project, load_project
from crossload.project.suites import with_members
from crossload.util import globs
from crossload.util.errors import Exit, UsageError
from crossload.util.folders import atomic_write, display_path
from crossload.util.printable import count_of, listing, printable
from crossload.util.yaml_nodes import MAX_BYTES


def main(arguments: Namespace) -> Exit:
    reason = " ".join(printable(arguments.reason).split())
    if not reason:
        raise UsageError("--reason is empty. Say why these breaks are accepted.")
    if arguments.until and arguments.until < date.today():
        raise UsageError(f"--until {arguments.until} has passed, so nothing would be waived.")
    project = load_project(project_options(arguments))
    last_run = LastRun(project)
    project = with_members(project, run_options(arguments))
    results = last_run.results(project)
    if not results:
        raise UsageError("The last run had none of the selected cells.")

    problems = [result for result in results if result.is_problem]
    breaks = [result for result in problems if result.verdict is not Verdict.ENV_ERROR]
    added = _new_waivers(breaks, reason, arguments.until)
    mended = _find_mended(project, results)
    removed = _edit(project.matrix.path, added, mended) if added or mended else {}
    if added or removed:
        last_run.keep_current(project)

    for entry in added:
        print(f"{entry.verdict}, {count_of(len(entry.cells), 'cell')}: {entry.message}")
    _tell_of_mended(project.matrix.known, mended, removed)
    said = f"Accepted {count_of(len(breaks), 'cell')} in {display_path(project.matrix.path)}."
    print(said if breaks else "There is nothing to accept.")
    if errors := [r.cell.id for r in problems if r.verdict is Verdict.ENV_ERROR]:
        print(f"An env-error is no break, and is not accepted: {listing(errors)}.", file=sys.stderr)
    if not removed and None in mended.values():
        return Exit.FAILURE
    return Exit.NO_ANSWER if errors else Exit.OK


def _new_waivers(breaks: Sequence[Result], reason: str, until: date | None) -> list[Waiver]:
    by_cause: dict[tuple[Verdict, str], list[str]] = {}
    for result in breaks:
        for symptom in find_symptoms(result):
            by_cause.setdefault((result.verdict, symptom), []).append(globs.escape(result.cell.id))
    return [
        Waiver(tuple(cells), verdict, reason, "", message, until)
        for (verdict, message), cells in by_cause.items()
    ]


def _find_mended(project: Project, results: Sequence[Result]) -> Removals:
    """Obsolete entries, and in others each exact id that matches now and could break unseen."""
    obsolete = set(find_obsolete(project.matrix, project.planned, results))
    matched = {result.cell.id for result in results if result.verdict is Verdict.MATCH}
    found: dict[int, list[int] | None] = {}
    for place, entry in enumerate(project.matrix.known):
        cells = [n for n, cell in enumerate(entry.cells) if globs.only_match(cell) in matched]
        if entry in obsolete:
            found[place] = None
        elif cells and entry.verdict is not Verdict.SLOWDOWN:
            found[place] = cells if len(cells) < len(entry.cells) else None
    return found


def _edit(path: Path, added: Sequence[Waiver], mended: Removals) -> Removals:
    """Give what was removed, which is nothing where the file's layout does not allow it."""
    before = path.read_bytes()
    entries = list(map(_as_entry, added))
    whole = {place: cells for place, cells in mended.items() if cells is None}
    for removed in (mended, whole, {}):
        try:
            _replace(path, edit_known(before, entries, removed))
        except LayoutError as error:
            why = error
        else:
            return removed
    raise UsageError(f"`known` in {display_path(path)} cannot be edited: {why}.")


def _as_entry(waiver: Waiver) -> Mapping[str, object]:
    entry = {
        "cells": list(waiver.cells),
        "verdict": waiver.verdict.value,
        "message": waiver.message,
        "reason": waiver.reason,
        "until": waiver.until,
    }
    return {key: value for key, value in entry.items() if value}


def _replace(path: Path, content: bytes) -> None:
    if len(content) > MAX_BYTES:
        raise UsageError(
            f"{display_path(path)} would be over the limit of {MAX_BYTES >> 20} MiB.\n"
            "Waive the commonest cause with a glob, run again, and accept the rest."
        )
    target = path.resolve()  # A link stays one.
    with atomic_write(target) as file:
        file.write(content)
        shutil.copymode(target, file.name)


def _tell_of_mended(known: Sequence[Waiver], mended: Removals, removed: Removals) -> None:
    for place, cells in mended.items():
        entry = known[place]
        names = listing([entry.cells[n] for n in cells] if cells else entry.cells)
        done = "removed" if place in removed else "remove by hand"
        print(printable(f"{entry.location}: {done}, as they match now: {names}"))
