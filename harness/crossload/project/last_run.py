"""The results of the last run, for as long as they are of the project as it is now."""

import json
from collections.abc import Mapping
from typing import Any

from crossload.core.results import Result
from crossload.core.verdicts import Verdict
from crossload.judging.waivers import waive
from crossload.project.jobs import hash_plan
from crossload.project.project import Project
from crossload.reports.json import SCHEMA
from crossload.util.errors import UsageError
from crossload.util.folders import display_path, write_text_atomically

_AGAIN = "Run `crossload run` first."


class LastRun:
    def __init__(self, project: Project) -> None:
        self._path = project.options.reports_folder / "results.json"
        shown = display_path(self._path)
        try:
            self._content = json.loads(self._path.read_bytes())
            self._entries = {entry["id"]: entry for entry in self._content["cells"]}
        except FileNotFoundError:
            raise UsageError(f"There is no {shown}. {_AGAIN}") from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{shown} cannot be read: {error!r}. {_AGAIN}") from None
        if why := _why_stale(self._content, project):
            raise UsageError(f"{shown} is stale: {why}. {_AGAIN}")

    def results(self, project: Project) -> list[Result]:
        """Those of the selected cells, with all that a waiver goes by, under today's waivers."""
        found = (
            Result(
                cell,
                Verdict(entry["verdict"]),
                entry["message"],
                measures=entry["measures"],
                differences=entry["differences"],
            )
            for cell in project.selected
            if (entry := self._entries.get(cell.id))
        )
        return [waive(result, project.matrix.known) for result in found]

    def keep_current(self, project: Project) -> None:
        """After an edit of `known` alone, which changes the plan's hash and no verdict."""
        content = self._content | {"plan": hash_plan(project)}
        write_text_atomically(self._path, json.dumps(content, indent=1) + "\n")


def _why_stale(content: Mapping[str, Any], project: Project) -> str | None:
    if content.get("schema") != SCHEMA:
        return "it is from another release of crossload"
    if content.get("plan") != hash_plan(project):
        return "the matrix, a file that it names or --run-id is not what that run had"
    for environment in project.matrix.environments:
        theirs = content["locks"].get(environment.name)
        lock = project.locks.current(environment) if theirs and not environment.exists else None
        if lock and lock.digest != theirs:
            return f"{environment.name} has another lock now"
    return None
