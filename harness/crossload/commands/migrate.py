"""`crossload migrate`: hands over a file that the reader gets right, and says how it was made."""

import json
import shutil
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from crossload.commands.options import open_cell
from crossload.core.verdicts import Verdict
from crossload.diagnosis import advice
from crossload.diagnosis.migrated import Migrated, describe, list_steps
from crossload.diagnosis.migration import Migration
from crossload.reports import text
from crossload.util.errors import Exit, UsageError
from crossload.util.folders import display_path, write_text_atomically
from crossload.util.printable import listing, printable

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
    made = describe(runner, found, migration.export) if found else None
    pin, ways_out = _advise(migration, made) if failed.verdict.is_failure else (None, [])
    content = _record(migration, made, pin, ways_out)
    path = None
    if made:
        default = runner.project.options.artifacts_folder / "migrated" / cell.case.name
        path = _hand_over(made, output or default / made.digest[:12], content)
    if arguments.json:
        print(json.dumps({**content, "path": path and str(path)}, indent=1))
    else:
        print(printable("\n".join(_account(migration, made, path, ways_out))))
    if found or failed.verdict is Verdict.MATCH:
        return Exit.OK
    return Exit.FAILURE if failed.verdict.is_failure else Exit.NO_ANSWER


def _advise(migration: Migration, made: Migrated | None) -> tuple[advice.Pin | None, list[str]]:
    runner, home = migration.runner, migration.home
    setting = advice.find_setting(runner, migration.failed, home)
    ways_out = [setting] if setting else []
    if made:
        return None, ways_out
    boundary = home and migration.boundary
    pin = advice.find_pin(runner, boundary, home) if home and boundary else None
    return pin, [*ways_out, *advice.list_last_resorts(runner, pin, home)]


def _record(
    migration: Migration, made: Migrated | None, pin: advice.Pin | None, ways_out: Sequence[str]
) -> dict[str, object]:
    pins = {pin.package: pin.version, **pin.forced} if pin else {}
    return {
        "schema": SCHEMA,
        "cell": migration.failed.cell.id,
        "verdict": migration.failed.verdict,
        "tried": [
            {"steps": list(list_steps(r)), "verdict": r.verdict, "message": printable(r.message)}
            for r in migration.tried
        ],
        "notes": migration.notes,
        "steps": made and list(list_steps(made.result)),
        "max_abs": made and made.result.max_abs,
        "verified": made and made.result.measures,
        "unverified": made and made.unverified,
        "usage": made and made.usage,
        "needs": made and made.needs,
        "pin": {name: str(version) for name, version in pins.items()} or None,
        "advice": ways_out,
    }


def _hand_over(made: Migrated, folder: Path, record: object) -> Path:
    """A copy, so that nothing that is done to it changes the store."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in made.files:
        if path.is_dir():
            shutil.copytree(path, folder / path.name, dirs_exist_ok=True)
        else:
            shutil.copyfile(path, folder / path.name)
    write_text_atomically(folder / "migration.json", json.dumps(record, indent=1) + "\n")
    return folder.absolute() / (made.name or "")


def _account(
    migration: Migration, made: Migrated | None, path: Path | None, ways_out: Sequence[str]
) -> Iterator[str]:
    failed = migration.failed
    yield f"{failed.verdict}  {failed.cell.id}"
    for result in (result for result in migration.tried if not made or result is not made.result):
        yield f"\ntried: {'; then '.join(list_steps(result))}"
        yield f"  {result.verdict}: {text.shorten(text.headline(result.message), 240)}"
    yield from (f"\n{note}" for note in migration.notes)
    if made and path:
        which = "some of the original's" if made.unverified else "the original's"
        yield f"\n{display_path(path)} matches {which} outputs in {failed.cell.reader.name}"
        yield from (f"  {line}" for line in (*_list_facts(made), *ways_out))
    elif failed.verdict.is_failure:
        said = (
            "No route gives a file that matches" if migration.tried else "There is no route to try"
        )
        yield f"\n{said}. What you can do:"
        yield from (f"  - {line}" for line in ways_out)
    else:
        yield f"\nThere is nothing to migrate. {text.headline(failed.message)}".rstrip()


def _list_facts(made: Migrated) -> Iterator[str]:
    found = made.result
    yield from (f"{number}. {step}" for number, step in enumerate(list_steps(found), 1))
    yield from (f"the reader needs {n} too: this ran with {v}" for n, v in made.needs.items())
    if made.usage:
        yield made.usage
    if found.max_abs is not None:
        yield f"its largest error is {found.max_abs:.2g}"
    if found.cell.is_converted:
        yield from (f"{name} was held to: {rule}" for name, rule in found.measures.items())
    if made.unverified:
        yield f"not verified: {listing(list(made.unverified))}"
    yield from (f"not run: {what}" for what in made.left_out)
    yield from (*text.gist(found.message), *text.remarks(found))
