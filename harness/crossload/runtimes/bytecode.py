"""Gives a new local environment the bytecode that others have compiled of the same files."""

import csv
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

# Each has compiled only what it imported.
_DONORS = 2


def share_bytecode(prefix: Path) -> None:
    """Python checks bytecode against its source, and replaces a file rather than write to it."""
    for library in prefix.glob("lib/python3.*"):
        if library.is_symlink():
            continue
        site = library / "site-packages"
        tag = "cpython-" + library.name.removeprefix("python").replace(".", "")
        others = [other / site.relative_to(prefix) for other in _newest_first(prefix.parent)]
        for info in site.glob("*.dist-info"):
            donors = [other for other in others if other != site and (other / info.name).is_dir()]
            sources = _sources(info) if donors else set()
            for donor in donors[:_DONORS]:
                _link(donor, site, sources & _sources(donor / info.name), tag)


def _newest_first(environments: Path) -> list[Path]:
    times = {}
    for prefix in environments.iterdir():
        with suppress(OSError):  # Another run may be removing it.
            times[prefix] = prefix.stat().st_mtime
    return sorted(times, key=times.__getitem__, reverse=True)


def _sources(info: Path) -> set[tuple[str, str]]:
    """List a package's modules, each with its hash."""
    with suppress(OSError), (info / "RECORD").open(encoding="utf-8", newline="") as record:
        return {(row[0], row[1]) for row in csv.reader(record) if row and row[0].endswith(".py")}
    return set()


def _link(donor: Path, site: Path, sources: set[tuple[str, str]], tag: str) -> None:
    wanted = defaultdict(set)
    for source, _ in sources:
        folder, _, name = source.rpartition("/")
        wanted[f"{folder}/__pycache__"].add(f"{name.removesuffix('.py')}.{tag}.pyc")
    for folder, names in wanted.items():
        with suppress(OSError):
            compiled = names.intersection(os.listdir(f"{donor}/{folder}"))
            os.makedirs(f"{site}/{folder}", exist_ok=True)
            for name in compiled.difference(os.listdir(f"{site}/{folder}")):
                os.link(f"{donor}/{folder}/{name}", f"{site}/{folder}/{name}")
