"""`crossload migrate`: hands over a file that the reader gets right, and says how it was made."""

import json
import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from crossload.catalogue.formats import FORMATS
from crossload.commands.options import open_cell
from crossload.core.results import Result
from crossload.core.steps import Bundle
from crossload.core.tasks import Resave
from crossload.core.verdicts import Verdict
from crossload.diagnosis.cell_runner import CellRunner
from crossload.diagnosis.migration import Migration
from crossload.reports import text
from crossload.util.errors import Exit, UsageError
from crossload.util.folders import display_path, write_text_atomically
from crossload.util.printable import printable

SCHEMA = 1


def main(arguments: Namespace) -> Exit:
    runner = open_cell(arguments)
    output: Path | None = arguments.output
    cell = runner.cell
    if cell.conversions or cell.cache:
        raise UsageError(f"{cell.id} reads no saved model, but a conversion or a compile cache.")
    if output and output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UsageError(f"{output} is in use. Name a new folder, or an empty one.")
    failed = runner.result(cell)
    migration = Migration(runner, failed)
    found = migration.run() if failed.verdict.is_failure else None
    content = {
        "schema": SCHEMA,
        "cell": cell.id,
        "verdict": failed.verdict,
        "tried": [
            {"steps": list(_steps(r)), "verdict": r.verdict, "message": printable(r.message)}
            for r in migration.tried
        ],
        "notes": migration.notes,
        "steps": found and list(_steps(found)),
        "max_abs": found and found.max_abs,
    }
    path = _hand_over(runner, found, output, content) if found else None
    if arguments.json:
        print(json.dumps({**content, "path": path and str(path)}, indent=1))
    else:
        print(printable("\n".join(_account(migration, found, path))))
    if found or failed.verdict is Verdict.MATCH:
        return Exit.OK
    return Exit.FAILURE if failed.verdict.is_failure else Exit.NO_ANSWER


def _hand_over(runner: CellRunner, found: Result, output: Path | None, record: object) -> Path:
    """A copy, so that nothing that is done to it changes the store."""
    with runner.outcomes([found.cell]) as outcomes:
        bundle = outcomes[found.cell.conversions[-1]].result
    assert isinstance(bundle, Bundle)
    default = runner.project.options.artifacts_folder / "migrated" / found.cell.case.name
    folder = output or default / bundle.digest[:12]
    shutil.copytree(bundle.folder / "model", folder, dirs_exist_ok=True)
    write_text_atomically(folder / "migration.json", json.dumps(record, indent=1) + "\n")
    made = list((bundle.folder / "model").iterdir())
    return folder.absolute() / made[0].name if len(made) == 1 else folder.absolute()


def _steps(result: Result) -> Iterator[str]:
    for step in result.cell.conversions:
        assert isinstance(step.task, Resave)
        where = step.environment.trial_label or step.environment.name
        repair = FORMATS[step.format].repair if step.task.tidy else None
        loss = f" without {repair.loss}" if repair else ""
        yield f"in {where}, load the {step.format} model{loss}, and save it as {step.task.to}"


def _account(migration: Migration, found: Result | None, path: Path | None) -> Iterator[str]:
    failed = migration.failed
    yield f"{failed.verdict}  {failed.cell.id}"
    for result in (result for result in migration.tried if result is not found):
        yield f"\ntried: {'; then '.join(_steps(result))}"
        yield f"  {result.verdict}: {text.shorten(text.headline(result.message), 240)}"
    yield from (f"\n{note}" for note in migration.notes)
    if found and path:
        yield f"\n{display_path(path)} matches the original's outputs in {failed.cell.reader.name}"
        yield from (f"  {number}. {step}" for number, step in enumerate(_steps(found), 1))
        error = [] if found.max_abs is None else [f"its largest error is {found.max_abs:.2g}"]
        yield from (
            f"  {line}" for line in (*error, *text.gist(found.message), *text.remarks(found))
        )
    elif failed.verdict.is_failure:
        yield (
            "\nNo route gives a file that matches."
            if migration.tried
            else "\nThere is no route to try."
        )
    else:
        yield f"\nThere is nothing to migrate. {text.headline(failed.message)}".rstrip()
