"""Remembers the hashes of what a case's inputs are laid out as, so that a cached run decodes none.

No data is kept. If a step needs the files after all, they are laid out then, and must be the same.
"""

import os
import sys
import threading
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from crossload import __version__
from crossload.core.matrix import Case
from crossload.core.outcomes import Bundle
from crossload.core.sources import Generated
from crossload.sources.fetch import fetch
from crossload.sources.inputs.kinds import Kind, kind_of, read_as_lines
from crossload.util.errors import EnvError
from crossload.util.folders import display_path, remove, visible_files
from crossload.util.hash_cache import require_hashes, stamp
from crossload.util.hashing import hash_value
from crossload.util.memo import Memo
from crossload.util.packages import hash_package
from crossload.util.progress import Progress

_CODE = ("sources", "core", "util")
_LIBRARIES = ("numpy", "pyarrow", "PIL", "soundfile")


def describe_inputs(case: Case, progress: Progress) -> tuple[str, tuple[Path, ...]]:
    """Give their files, and all else of a case that `gather_inputs` goes by."""
    said: list[object] = [case.options.get("labels")]
    paths = []
    for name, given in case.inputs.items():
        if isinstance(given, Generated):
            said += [name, given, case.seed]
            continue
        with given.source.reading():
            paths.append(path := fetch(given.source, progress))
            said += [name, path.name, display_path(path), given.table, given.images]
            said.append(read_as_lines(path, given, case))
            if kind_of(path) is Kind.IMAGES:
                from crossload.sources.inputs import images  # Slow to import.

                said.append(images.complete_settings(given.images, case.model))
                said.append(images.has_processor(case.model))
    return repr(said), tuple(paths)


def remember_bundle(
    settings: str, paths: tuple[Path, ...], folder: Path, lay_out: Callable[[], Mapping[str, str]]
) -> Bundle:
    """`lay_out` fills the folder, and gives the hashes of what it put there."""
    stamps, contents = _stamps(paths), _contents(paths)
    memo = Memo("inputs", [_hash_decoders(), settings, contents])
    if (files := memo.recall()) is None:
        files = lay_out()
        if (_stamps(paths), _contents(paths)) == (stamps, contents):
            memo.remember(files)
        return Bundle(folder, files)
    mutex = threading.Lock()

    @cache
    def fill() -> bool:
        remove(folder)
        return bool(lay_out() == files)

    def filled() -> Path:
        with mutex:
            if fill():
                return folder
        memo.forget()
        raise EnvError("the inputs changed during the run. Run it again.")

    return Bundle(filled, files)


def _stamps(paths: tuple[Path, ...]) -> dict[Path, str]:
    return {file: stamp(file.stat()) for path in paths for file in visible_files(path)}


def _contents(paths: tuple[Path, ...]) -> list[list[tuple[str, str]]]:
    return [
        [
            (file.relative_to(path).as_posix(), digest)
            for file, digest in require_hashes(visible_files(path), str(path)).items()
        ]
        for path in paths
    ]


@cache
def _hash_decoders() -> str:
    """Covers crossload's own code, and the libraries that it decodes with."""
    code = [hash_package(f"crossload.{name}") for name in _CODE]
    places = (spec and spec.origin for spec in map(find_spec, _LIBRARIES))
    libraries = [place and stamp(os.stat(place)) for place in places]
    return hash_value([__version__, sys.version, code, libraries])
