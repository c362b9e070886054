"""`crossload check`: writes a matrix of one case from the command line, and runs it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import yaml

from crossload.commands import specs, stages
from crossload.commands.bisect import bisect
from crossload.commands.generated import plain, write_matrix
from crossload.commands.judging import judged
from crossload.commands.options import Options
from crossload.commands.project import Project
from crossload.config.names import as_name
from crossload.config.nodes import Node, nearest
from crossload.config.sources import read_source
from crossload.environments.catalogue import FORMATS, project
from crossload.environments.lock import Lock
from crossload.errors import Exit, UnreadableError, UsageError
from crossload.execute import Reuse
from crossload.folders import shown
from crossload.inquiry.lab import Lab
from crossload.matrix import CUSTOM, Environment
from crossload.progress import Progress
from crossload.recipes import definitions
from crossload.sources.fetch import complete, fetch, refuse_pointers
from crossload.sources.models.provenance import Provenance, provenance
from crossload.sources.models.recognise import recognise
from crossload.sources.values import Model

_SUFFIXES = re.compile(r"(-symbol|-\d{4,})?(\.[A-Za-z]\w*)+$")


@dataclass(frozen=True)
class Question:
    model: str
    old: str | None
    new: Sequence[str]
    expected: str | None
    inputs: Sequence[str]
    format: str | None
    code: Sequence[Path]
    recipe: Path | None
    outputs: Sequence[str]
    tags: Sequence[str]
    signature: str | None
    epoch: str | None
    rtol: float | None
    atol: float | None
    timeout: str | None
    bisect: bool = False


def check(question: Question, options: Options) -> Exit:
    stages.forget_reports(options)
    typed = (
        urlsplit(question.model).path
        if "://" in question.model
        else os.path.abspath(question.model)
    )
    name = as_name(_SUFFIXES.sub("", Path(typed).name))
    artifacts = options.artifacts or Path("artifacts")
    file = artifacts / "checks" / name / "matrix.yaml"
    try:
        return _check(question, name, replace(options, file=file, artifacts=artifacts))
    except UsageError as error:
        # The user did not write that file, and typed paths from here.
        message = re.sub(rf"^{re.escape(os.path.relpath(file))}:\d+: ", "", str(error))
        raise UsageError(message) from error


def _check(question: Question, name: str, options: Options) -> Exit:
    case = _case(question)
    model, recorded = _examine(question, case, options.file)
    new = [specs.parse_spec(text, "--to") for text in question.new]
    old = [specs.parse_spec(question.old, "--from")] if question.old is not None else []
    if not old and not question.expected:
        old = [specs.recorded_spec(recorded, shown(model.path))]
    names = specs.names([*old, *new], recorded)
    case |= {"writers": [names[spec] for spec in old], "readers": [names[spec] for spec in new]}
    first = next(iter(names))
    environments = {names[spec]: specs.stanza(spec, first, model, recorded) for spec in names}
    write_matrix(options.file, {"environments": environments, "cases": {name: case}}, "check")

    found = Project(replace(options, shared_locks=True))
    for spec in names:
        if not spec.is_pinned:  # It stands for the newest release, which changes.
            found.locks.path(names[spec]).unlink(missing_ok=True)
    report = judged(found, Reuse.ANYWHERE, options.reads)
    locks = {e: lock for e in found.matrix.environments if (lock := found.locks.current(e))}
    print(*(_introduction(e, lock, recorded) for e, lock in locks.items()), "", sep="\n")
    status = stages.publish(report, options)
    for result in report.results if question.bisect else []:
        if result.verdict.is_failure:
            print()
            bisect(Lab(options, result.cell.id))
    return status


def _case(question: Question) -> dict[str, Any]:
    recipe = question.recipe or next(filter(_is_recipe, question.code), None)
    if question.expected and not question.inputs and not recipe:
        raise UsageError("--expected needs --inputs: those for which the outputs are right.")
    if question.format and question.format not in (known := [*FORMATS, CUSTOM]):
        raise UsageError(f"unknown format `{question.format}`. {nearest(question.format, known)}")
    return {
        "model": _source(question.model),
        "format": question.format,
        "recipe": recipe and _existing(str(recipe)),
        "code": [_existing(str(path)) for path in question.code],
        "inputs": _inputs(question.inputs),
        "expected": question.expected and _source(question.expected),
        "outputs": list(question.outputs),
        "tags": [tag for tags in question.tags for tag in tags.split(",")],
        "signature": question.signature,
        "epoch": question.epoch,
        "tolerance": {"rtol": question.rtol, "atol": question.atol},
        "timeout": question.timeout,
    }


def _is_recipe(path: Path) -> bool:
    """Other code may well have a load(), but only a recipe has these."""
    found = definitions(path) if path.is_file() else {}
    return "skeleton" in found or found.get("infer") == ["model", "inputs"]


def _examine(question: Question, case: dict[str, Any], file: Path) -> tuple[Model, Provenance]:
    raw = yaml.compose(yaml.safe_dump(plain(case["model"], file.parent)), yaml.BaseLoader)
    assert raw
    source = read_source(Node(raw, file.absolute(), "MODEL"))
    own_load = case["recipe"] and "load" in definitions(case["recipe"])
    with Progress() as progress, source.reading():
        path = fetch(source, progress)
        epoch = int(question.epoch) if question.epoch and question.epoch.isdecimal() else None
        try:
            model = recognise(path, question.format, epoch)
        except UnreadableError:
            if not own_load:
                raise
            model = Model(CUSTOM, path)
        refuse_pointers(model.path)
        return model, provenance(model)


def _inputs(texts: Sequence[str]) -> Any:
    named: dict[str, Any] = {}
    for text in texts:
        name, equals, rest = text.partition("=")
        if os.path.exists(text) or not equals or "://" in name or name.startswith("{"):
            name, rest = "", text
        if named and (not name or "" in named or name in named):
            raise UsageError("Give --inputs once, or once for each input as --inputs NAME=FILE.")
        named[name] = _source(rest)
    return named.get("", named)


def _source(text: str) -> Any:
    """A path, a URL with its hash after `#`, or a mapping as matrix.yaml has it."""
    if text.lstrip().startswith("{") and not os.path.exists(text):
        try:
            return _located(yaml.load(text, yaml.BaseLoader))
        except yaml.YAMLError as error:
            raise UsageError(
                f"{text} is not a mapping such as {{path: a.csv, header: 3}}."
            ) from error
    if text.startswith("s3://") and "#" not in text:
        return text
    if not re.match(r"(https?|s3)://", text):
        return _existing(text)
    url, _, fragment = text.partition("#")
    settings = dict(parse_qsl(fragment))
    if not settings.keys() & {"sha256", "sha1"}:
        raise UsageError("A URL needs its hash after it, as in URL#sha256=HASH or URL#sha1=HASH.")
    return {"url": url, **settings}


def _located(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    key = "archive" if "archive" in settings else None if "url" in settings else "path"
    return {
        name: _existing(value) if name == key and isinstance(value, str) else _located(value)
        for name, value in settings.items()
    }


def _existing(text: str) -> Path:
    path = complete(Path(os.path.abspath(os.path.expanduser(text))))
    if not text or not path.exists():
        raise UsageError(f"{text or 'A file with no name'} does not exist.")
    return path


def _introduction(environment: Environment, lock: Lock, recorded: Provenance) -> str:
    """The verdict holds for these versions, not all of which the user chose."""
    telling = ["python", *list(environment.declared)[:3], *map(project, recorded.packages)]
    names = [n for n in dict.fromkeys([*telling[:8], "keras", "numpy"]) if lock.versions.get(n)]
    return f"{environment.name} has " + ", ".join(f"{n} {lock.versions[n]}" for n in names)
