"""Joins a repository's models, samples, code and locks into the content of its matrix."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crossload.catalogue.interface import Provenance
from crossload.core.sources import Model
from crossload.project.repository import locks
from crossload.project.repository.code import Needed, Sources
from crossload.project.repository.columns import find_extra_columns, list_targets
from crossload.project.repository.models import find_models
from crossload.project.repository.samples import Samples, stem
from crossload.project.repository.tree import Tree
from crossload.sources.fetch import refuse_pointers
from crossload.sources.inputs.kinds import refuse_unusable
from crossload.sources.models.provenance import read_provenance
from crossload.util.errors import UnreadableError
from crossload.util.names import as_name, distinct_names
from crossload.util.printable import listing

_RESERVED = ("reports", "checks", "upgrade", "counterexamples")
_NO_LOCK = "there is no lock to use, and it does not record which versions wrote it."


@dataclass
class Placed:
    """A model with all that its case needs."""

    model: Model
    recorded: Provenance
    code: Needed
    lock: Path | None
    sample: Path | None = None
    dropped: list[str] = field(default_factory=list)


@dataclass
class Survey:
    tree: Tree
    # By the names of their cases.
    placed: dict[str, Placed] = field(default_factory=dict)
    environments: dict[str, dict[str, Any]] = field(default_factory=dict)
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By path, why it is in no case and what to do.
    unplaced: dict[Path, str] = field(default_factory=dict)
    has_models: bool = False
    # What was chosen, and what the gate still needs.
    notes: list[str] = field(default_factory=list)


def survey_repository(matrix: Path) -> Survey:
    tree = Tree(matrix.parent)
    models = find_models(tree)
    survey = Survey(tree, unplaced=models.unplaced)
    survey.has_models = bool(models.found or models.unplaced)
    sources, samples = Sources(tree, tree.root / matrix.name), Samples(tree, models.found)
    lists = locks.list_locks(tree, {model.path for model in models.found})
    targets = [name for file in sources.files for name in list_targets(sources.text(file))]
    placed = []
    for model in models.found:
        try:
            recorded = read_provenance(model)
            lock = locks.choose_lock(tree, lists, model.path, list(recorded.packages))
            if not (lock or next(iter(recorded.packages.values()), None)):
                raise UnreadableError(f"{_NO_LOCK} {locks.advise_on_lock(tree)}")
            placed.append(Placed(model, recorded, sources.find(model), lock))
        except UnreadableError as error:
            survey.unplaced[model.path] = str(error)
        else:
            code = "\n".join(map(sources.text, placed[-1].code.files))
            _add_sample(survey, placed[-1], samples, code, targets)
    survey.placed = dict(zip(_name_cases(tree, samples, placed), placed, strict=True))
    _add_cases(survey)
    if others := [tree.name(one) for one in lists if all(one != p.lock for p in placed)]:
        survey.notes.append(f"Not used: {listing(others)}. To use one, name it as `requirements`.")
    if ignored := [tree.name(p.model.path) for p in placed if tree.is_ignored(p.model.path)]:
        survey.notes.append(f"git ignores {listing(ignored)}, which the CI job must fetch first.")
    paired = {path for model in models.found for path in samples.find(model)}
    for path in (path for path in samples.list_meant() if path not in paired):
        survey.unplaced[path] = "no model is named like it. Give it as a case's `inputs`."
    for path in (path for path in models.data if path.suffix != ".txt"):
        survey.unplaced[path] = (
            "it holds only data. If your code serves it, add a case with `serve`."
        )
    return survey


def _add_sample(
    survey: Survey, one: Placed, samples: Samples, code: str, targets: list[str]
) -> None:
    subject = samples.subject(one.model.path)
    for sample in samples.find(one.model):
        try:
            refuse_pointers(sample)
            refuse_unusable(sample)
            reached = one.code.reached
            one.dropped = find_extra_columns(sample, one.model, subject, code, reached, targets)
        except UnreadableError as error:
            survey.unplaced[sample] = " ".join(str(error).split())
        else:
            one.sample = sample
            return


def _name_cases(tree: Tree, samples: Samples, placed: list[Placed]) -> list[str]:
    """After the file, or its folder, with as much of the path as tells it from the others."""

    def spell(path: Path) -> list[str]:
        folders = tree.folders(path)
        own = stem(path)
        is_bare = own.lower() in ("model", "pipeline", "saved_model") and samples.subject(path)
        short = folders[-1] if is_bare and folders else own
        with_ending = f"{short}-{path.suffix[1:]}" if path.suffix else short
        texts = [short, with_ending, "-".join([*folders, own]), "-".join([*folders, path.name])]
        letters = (unicodedata.normalize("NFKD", text) for text in texts)
        return ["".join(c for c in text if not unicodedata.combining(c)) for text in letters]

    options = [spell(one.model.path) for one in placed]
    counts = Counter(text for texts in options for text in set(texts))
    # A case's results go to artifacts/NAME, which must be no folder of the team's or a command's.
    counts.update([*_RESERVED, *(path.name for path in tree.root.glob("artifacts/*"))])
    return distinct_names(
        [
            next((text for text in texts if counts[text] == 1), tree.name(one.model.path))
            for texts, one in zip(options, placed, strict=True)
        ]
    )


def _add_cases(survey: Survey) -> None:
    groups = dict[object, list[str]]()
    for name, one in survey.placed.items():
        versions = sorted(filter(lambda text: "==" in text, one.recorded.requested))
        groups.setdefault(one.lock or (*versions, one.recorded.python), []).append(name)
    for names in groups.values():
        members = [survey.placed[name] for name in names]
        lock = members[0].lock
        ending = f"-{as_name(names[0])[:90]}" if len(groups) > 1 else ""
        old, new = _from_lock(survey, lock, members) if lock else _from_records(survey, members)
        survey.environments |= {f"main{ending}": old, f"branch{ending}": new}
        for name, one in zip(names, members, strict=True):
            survey.cases[name] = {
                "model": one.model.path,
                "inputs": {"path": one.sample, "drop": one.dropped} if one.dropped else one.sample,
                "code": one.code.listed,
                "writers": f"main{ending}",
                "readers": f"branch{ending}",
            }


def _from_lock(
    survey: Survey, lock: Path, members: list[Placed]
) -> tuple[dict[str, Any], dict[str, Any]]:
    tree, name = survey.tree, survey.tree.name(lock)
    packages = list(dict.fromkeys(p for one in members for p in one.recorded.packages))
    ref = tree.default_ref if tree.is_committed(lock) else None
    if ref:
        survey.notes.append(f"The lock is {name}: as {ref} has it, against the working tree's.")
    else:
        survey.notes.append(
            f"The lock is {name}. No default branch of git has it, so both sides are the same: "
            "commit it, and give `main` a `ref`, such as origin/main."
        )
    if not locks.is_pinned(lock):
        survey.notes.append(f"{name} leaves versions open. Pin those that you serve with.")
    frameworks = dict.fromkeys(p for one in members for p in list(one.recorded.packages)[:1])
    if missing := locks.list_missing(lock, frameworks):
        survey.notes.append(f"{name} does not name {listing(missing)}, which a model needs.")
    shared = {**locks.find_optional(lock, packages), "python": _choose_python(survey, lock)}
    return {"requirements": lock, "ref": ref, **shared}, {"requirements": lock, **shared}


def _choose_python(survey: Survey, lock: Path) -> str | None:
    """Which releases can be had depends on it, so a guess is said."""
    name = survey.tree.name
    if locks.names_its_python(lock):
        return None
    if found := locks.find_python(survey.tree, lock):
        survey.notes.append(f"Python is {found[0]}, as {name(found[1])} has it.")
        return found[0]
    survey.notes.append(
        f"Nothing says which Python {name(lock)} is for. Give yours as `python` on both sides."
    )
    return None


def _from_records(survey: Survey, members: list[Placed]) -> tuple[dict[str, Any], dict[str, Any]]:
    note = (
        "There is no lock to use, so `main` has the versions that the files record and `branch` "
        f"the newest. {locks.advise_on_lock(survey.tree)}"
    )
    if note not in survey.notes:
        survey.notes.append(note)
    requested = dict.fromkeys(text for one in members for text in one.recorded.requested)
    names = dict.fromkeys(name for one in members for name in one.recorded.packages)
    python = members[0].recorded.python
    shared = {"python": python and ".".join(python.split(".")[:2])}
    return {"packages": list(requested), **shared}, {"packages": list(names), **shared}
