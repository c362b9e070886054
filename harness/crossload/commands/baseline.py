"""Finds the baseline of a check: what --from names, or else what the file and the project say."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import yaml
from packaging.version import Version

from crossload.catalogue.frameworks import DEFAULT_PYTHON, supplies
from crossload.catalogue.interface import Provenance
from crossload.commands.specs import Spec, names, parse_spec, recorded_spec
from crossload.environments import platforms
from crossload.environments.exports import Wanted, export
from crossload.environments.installed import Installed, find_python, read_installed
from crossload.environments.requirements import conda_pin, pin, read_requirements
from crossload.environments.versions import parse_version
from crossload.util.errors import UsageError
from crossload.util.folders import display_path, write_text_atomically
from crossload.util.hashing import hash_value

_LOCKS = ("uv.lock", "poetry.lock", "pylock.toml", "requirements.txt")
_CONDA_FILES = ("environment.yml", "environment.yaml")
_IMPORT = re.compile(r"^\s*(?:import|from)\s+(\w+)", re.MULTILINE)


def read_spec(text: str, flag: str, folder: Path) -> Spec:
    """An environment's versions are written to `folder`, so that they outlast its next upgrade."""
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if not text or not (python := find_python(path)):
        return parse_spec(text, flag)
    installed = read_installed(python)
    if not installed.versions:
        raise UsageError(f"{flag} {text} has no package that an index can supply.")
    lines = [_as_pin(n, v) for n, v in installed.versions.items() if n not in installed.conda]
    if installed.conda:
        listed = [*sorted(set(installed.conda.values())), {"pip": sorted(lines)}]
        file = _save(yaml.safe_dump({"dependencies": listed}), folder, ".yml")
    else:
        file = _save("\n".join(sorted(lines)), folder)
    top = python.parent.parent
    notes = _list_losses(installed, installed.modules, top)
    return Spec(requirements=file, python=installed.python, label=top.name, notes=notes)


def find_baseline(
    recorded: Provenance, model: Path, needed: Collection[str], code: Sequence[Path], folder: Path
) -> Spec:
    """What the file records, completed by the project's lock or the active environment.

    Of the latter, only what the model and its `code` take is installed, and the `needed` packages:
    it may well be one that serves no model, such as crossload's own.
    """
    versions = {supplies(name): v for name, v in recorded.packages.items() if v}
    python = recorded.python and ".".join(recorded.python.split(".")[:2])
    framework = next(map(supplies, recorded.packages), None)
    is_recorded = bool(recorded.requirements) or framework in versions
    label = None
    if is_recorded:
        own = recorded_spec(recorded, "")
        label = names([own], recorded)[own]
    passed_over = list[str]()

    def completed(by: str, file: Path, python: str | None, notes: Sequence[str] = ()) -> Spec:
        what = f"what the file records, completed by {by}" if is_recorded else by
        said = (*passed_over, f"The baseline is {what}.", *notes)
        return Spec(requirements=file, python=python, label=label, completes=True, notes=said)

    for file in _list_locks(model):
        try:
            why = _why_disagrees(versions, framework, _read_pins(file, python))
        except UsageError as error:
            why = str(error).rstrip(".")
        if not why:
            return completed(display_path(file), file, python)
        passed_over.append(f"{display_path(file)} is not the baseline: {why}.")
    if not is_recorded:
        try:
            return recorded_spec(recorded, display_path(model))
        except UsageError as error:
            raise UsageError("\n".join([str(error), *passed_over])) from error
    for top, installed in _list_active():
        held = {supplies(name): version for name, version in installed.versions.items()}
        why = _why_disagrees(versions, framework, held)
        if not why and python not in (None, installed.python):
            why = f"it has Python {installed.python}, and the file records {python}"
        if not why:
            wanted = {*map(supplies, (*recorded.packages, *needed))}
            imported = _list_imports(code)
            modules = installed.modules.items()
            taken = [name for name, own in modules if supplies(name) in wanted or own & imported]
            file = _save_part(installed, taken, folder)
            by = f"the active environment, {display_path(top)}"
            return completed(by, file, installed.python, _list_losses(installed, taken, top))
        passed_over.append(f"The active environment is not the baseline: {why}.")
    return replace(own, notes=(*passed_over, "The baseline is what the file records."))


def _list_locks(model: Path) -> Iterator[Path]:
    """In the working directory and up its repository, and then up the model's."""
    folders = [Path.cwd(), *_up_the_repository(Path.cwd())]
    folders += _up_the_repository(Path(os.path.abspath(model)).parent)
    for folder in dict.fromkeys(folders):
        yield from filter(Path.is_file, (folder / name for name in (*_LOCKS, *_CONDA_FILES)))


def _up_the_repository(start: Path) -> list[Path]:
    folders = [start, *start.parents]
    tops = (n for n, folder in enumerate(folders) if (folder / ".git").exists())
    return folders[: next(tops, -1) + 1]


def _list_active() -> Iterator[tuple[Path, Installed]]:
    """A virtual environment hides the conda one under it."""
    top = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    if top and (python := find_python(Path(top))):
        with suppress(UsageError):
            yield Path(top), read_installed(python)


def _read_pins(file: Path, python: str | None) -> dict[str, str]:
    exported = export(file, file.parent, Wanted())
    listed = read_requirements(exported.requirements)
    python = python or listed.python or DEFAULT_PYTHON
    markers = platforms.marker_variables(platforms.current().name, python)
    applying = (r for r in listed.named if not r.marker or r.marker.evaluate(markers))
    named = [*map(pin, applying), *map(conda_pin, exported.conda)]
    present = {name for name, _ in named}
    limited = (one for one in map(pin, listed.constraints) if one[0] in present)
    return {supplies(name): str(version) for name, version in (*named, *limited) if version}


def _why_disagrees(
    recorded: Mapping[str, str], framework: str | None, held: Mapping[str, str]
) -> str | None:
    if not held or (framework and framework not in held):
        return f"it has no version of {framework or 'any package'}"
    for name in (name for name in recorded if name in held):
        ours, theirs = parse_version(recorded[name]), parse_version(held[name])
        if ours and not (theirs and (*theirs.release, 0)[: len(ours.release)] == ours.release):
            return f"it has {name} {held[name]}, and the file records {recorded[name]}"
    return None


def _list_imports(code: Sequence[Path]) -> set[str]:
    files = (file for path in code for file in (path.rglob("*.py") if path.is_dir() else [path]))
    texts = (file.read_text("utf-8", "replace") for file in files if file.suffix == ".py")
    return {name for text in texts for name in _IMPORT.findall(text)} - {"__pycache__"}


def _save_part(installed: Installed, taken: Collection[str], folder: Path) -> Path:
    """Whatever these depend on gets the version that the environment has."""
    pins = {n: _as_pin(n, v) for n, v in sorted(installed.versions.items()) if parse_version(v)}
    limits = _save("\n".join(line for name, line in pins.items() if name not in taken), folder)
    return _save("\n".join([f"-c {limits.name}", *(pins[n] for n in pins if n in taken)]), folder)


def _as_pin(name: str, version: str) -> str:
    """A build such as 2.6.0+cu124 is only on its maker's index, which nothing records."""
    return f"{name}=={Version(version).public}"


def _list_losses(installed: Installed, taken: Collection[str], top: Path) -> tuple[str, ...]:
    lost = [f"{name} ({why})" for name, why in installed.left_out.items() if name in taken]
    lost += (
        f"the build {name} {version} (its release is taken)"
        for name, version in installed.versions.items()
        if name in taken and "+" in version
    )
    if not lost:
        return ()
    said = f"Not carried over from {display_path(top)}: {', '.join(sorted(lost))}."
    return (f"{said} Give your own code with --code.",)


def _save(text: str, folder: Path, suffix: str = ".txt") -> Path:
    file = folder.absolute() / f"installed-{hash_value(text)[:12]}{suffix}"
    write_text_atomically(file, f"{text}\n")
    return file
