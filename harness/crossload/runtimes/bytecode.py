"""Gives a new local environment the bytecode that others have compiled of the same files."""

import csv
import os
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
            for donor in donors[:_DONORS]:
                for source, _ in _sources(info) & _sources(donor / info.name):
                    _link(donor, site, source, tag)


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


def _link(donor: Path, site: Path, source: str, tag: str) -> None:
    folder, name = os.path.split(source)
    compiled = os.path.join(folder, "__pycache__", f"{name.removesuffix('.py')}.{tag}.pyc")
    if os.path.exists(origin := os.path.join(donor, compiled)):
        with suppress(OSError):
            os.makedirs(os.path.join(site, folder, "__pycache__"), exist_ok=True)
            os.link(origin, os.path.join(site, compiled))
