"""Chooses the file that says which packages a model is served with."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from crossload.environments.exports import is_conda_file, is_project_lock
from crossload.environments.requirements import pin, read_requirements
from crossload.project.repository.samples import words
from crossload.project.repository.tree import Tree
from crossload.util.errors import UsageError

_LISTS = re.compile(r"(.*[-_.])?requirements([-_.].*)?\.(txt|lock)|(environment.*|conda)\.ya?ml")
_NOT_SERVED = {"dev", "test", "tests", "doc", "docs", "lint", "ci", "build", "old", "examples"}
_SERVED = {"prod", "production", "serve", "serving", "inference", "lock"}
# Locks that are not read, each with the command that gives one that is.
_EXPORTS = {
    "Pipfile.lock": "pipenv requirements > requirements.txt",
    "pdm.lock": "pdm export --prod -o requirements.txt",
    "pixi.lock": "pixi run pip freeze > requirements.txt",
    "conda-lock.yml": "conda env export > environment.yml",
}


# Where a project says which Python it runs on, as a requirements file seldom does.
_PYTHONS = {
    ".python-version": r"3\.\d+",
    "runtime.txt": r"(?<=python-)3\.\d+",
    "Dockerfile": r"(?<=python:)3\.\d+",
    ".venv/pyvenv.cfg": r"(?<= = )3\.\d+",
    "venv/pyvenv.cfg": r"(?<= = )3\.\d+",
}


def list_locks(tree: Tree, models: Collection[Path]) -> list[Path]:
    """What a model's own folder holds is the model's record, and no lock of the team's."""
    return [
        file
        for file in tree.files
        if _is_lock(file) and not any(parent in models for parent in file.parents)
    ]


def advise_on_lock(tree: Tree) -> str:
    """How to get a lock that can be read, where there is none."""
    for file in tree.files:
        if command := _EXPORTS.get(file.name):
            return f"{tree.name(file)} is of a kind that is not read: run `{command}`."
    return "For a true baseline, run `pip freeze > requirements.txt` where you serve."


def choose_lock(
    tree: Tree, locks: Sequence[Path], model: Path, packages: Sequence[str]
) -> Path | None:
    """The nearest above the model that has its framework, and among those the most exact."""

    def rank(lock: Path) -> tuple[object, ...]:
        folder = lock.parents[lock.parent.name == "requirements"]
        is_above = model.is_relative_to(folder)
        said = words(tree.name(lock))
        return (
            not list_missing(lock, packages[:1]),
            not said & _NOT_SERVED,
            is_above,
            len(folder.parts) if is_above else -len(folder.parts),
            is_project_lock(lock),
            tree.is_committed(lock),
            lock.name == "uv.lock",
            lock.name == "poetry.lock",
            is_pinned(lock),
            bool(said & _SERVED),
            not is_conda_file(lock),
            -len(lock.name),
        )

    return max(locks, key=rank, default=None)


def names_its_python(lock: Path) -> bool:
    if is_project_lock(lock) or is_conda_file(lock):
        return True
    try:
        return bool(read_requirements(lock).python)
    except UsageError:
        return False


def find_python(tree: Tree, lock: Path) -> tuple[str, Path] | None:
    """The nearest file at or above the lock that names one, with that Python."""
    for folder in (folder for folder in lock.parents if folder.is_relative_to(tree.root)):
        for name, pattern in _PYTHONS.items():
            file = folder / name
            text = file.read_text("utf-8-sig", "replace") if file.is_file() else ""
            if found := re.search(pattern, re.sub("#.*", "", text)):
                return found[0], file
    return None


def is_pinned(lock: Path) -> bool:
    if is_project_lock(lock):
        return True
    if is_conda_file(lock):
        return bool(re.search(r"(?m)^\s*- *(?!python\b)[\w.:-]+ *==? *\d", _text(lock)))
    try:
        named = read_requirements(lock).named
    except UsageError:
        return False
    return bool(named) and all(pin(requirement)[1] for requirement in named)


def list_missing(lock: Path, packages: Iterable[str]) -> list[str]:
    """Those that it does not mention, even as a build such as NAME-cpu."""
    text = re.sub(r"[_.]", "-", _text(lock).lower())
    return [name for name in packages if canonicalize_name(name) not in text]


def find_optional(lock: Path, packages: Iterable[str]) -> dict[str, list[str]]:
    """The `extras` and `groups` that it takes to install these."""
    if lock.name not in ("uv.lock", "poetry.lock"):
        return {}
    try:
        project = tomllib.loads(_text(lock.with_name("pyproject.toml")))
        locked = tomllib.loads(_text(lock)).get("package", [])
    except ValueError:
        return {}  # Exporting it will say what is wrong.
    needs = {canonicalize_name(p["name"]): _names(p.get("dependencies", ())) for p in locked}

    def reach(requirements: Iterable[Any]) -> set[str]:
        found = _names(requirements)
        for name in found:
            found += (
                other for other in needs.get(canonicalize_name(name), ()) if other not in found
            )
        return set(found)

    standard, poetry = project.get("project", {}), project.get("tool", {}).get("poetry", {})
    required = (
        name
        for name, entry in poetry.get("dependencies", {}).items()
        if not (isinstance(entry, dict) and entry.get("optional"))
    )
    missing = set(_names(packages)) - reach([*standard.get("dependencies", ()), *required])
    chosen = dict[str, list[str]]()
    options = [(key, name, reach(listed)) for key, name, listed in _list_options(project)]
    for key, name, held in sorted(options, key=lambda o: (-len(o[2] & missing), len(o[2]))):
        if held & missing:
            chosen.setdefault(key, []).append(name)
            missing -= held
    return chosen


def _list_options(project: dict[str, Any]) -> Iterator[tuple[str, str, Iterable[Any]]]:
    poetry = project.get("tool", {}).get("poetry", {})
    extras = project.get("project", {}).get("optional-dependencies", {}) | poetry.get("extras", {})
    groups = {name: one.get("dependencies", ()) for name, one in poetry.get("group", {}).items()}
    groups |= project.get("dependency-groups", {})
    yield from (("extras", name, listed) for name, listed in extras.items())
    yield from (("groups", name, listed) for name, listed in groups.items())


def _names(requirements: Iterable[Any]) -> list[str]:
    texts = (one if isinstance(one, str) else one.get("name", "") for one in requirements)
    return [canonicalize_name(re.split(r"[^\w.-]", text)[0]) for text in texts]


def _is_lock(file: Path) -> bool:
    if is_project_lock(file):
        return file.suffix == ".toml" or file.with_name("pyproject.toml").is_file()
    is_listed = file.parent.name == "requirements" and file.suffix == ".txt"
    if not (is_listed or _LISTS.fullmatch(file.name)):
        return False
    text = _text(file)
    return (
        "dependencies" in text if is_conda_file(file) else bool(re.search(r"(?m)^\s*[^\s#]", text))
    )


def _text(file: Path) -> str:
    """Of a requirements file, with those that it includes."""
    if not (is_project_lock(file) or is_conda_file(file) or file.suffix == ".toml"):
        try:
            return "\n".join(read_requirements(file).lines)
        except UsageError:
            pass  # The run will say what is wrong with it.
    return file.read_text("utf-8-sig", "replace")
