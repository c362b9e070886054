"""`crossload check`: writes a matrix of one case from the command line, and runs it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import yaml
from filelock import Timeout

from crossload.catalogue.frameworks import FORMATS, project
from crossload.commands import specs, stages
from crossload.commands.bisect import bisect
from crossload.commands.generated import plain, write_own_matrix
from crossload.commands.untested import why_untested
from crossload.config.inputs import read_inputs
from crossload.config.sources import KEYS, read_source
from crossload.core.matrix import CUSTOM, Environment
from crossload.core.recipes import definitions
from crossload.core.sources import InputFile, Model
from crossload.diagnosis.cell_runner import Lab
from crossload.environments.lock import Lock
from crossload.execution.scheduler import Reuse
from crossload.project.options import Options
from crossload.project.project import Project
from crossload.project.run import judged
from crossload.sources.fetch import complete, fetch, refuse_pointers
from crossload.sources.inputs.kinds import DECODERS, kind_of
from crossload.sources.models.provenance import Provenance, provenance
from crossload.sources.models.recognise import recognise
from crossload.util.credentials import strip_credentials
from crossload.util.errors import Exit, UnreadableError, UsageError
from crossload.util.folders import exclusive, shown
from crossload.util.hashing import hash_value
from crossload.util.names import as_name
from crossload.util.progress import Progress
from crossload.util.yaml_nodes import Node, nearest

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
    is_url = "://" in question.model
    typed = (
        urlsplit(strip_credentials(question.model)).path
        if is_url
        else os.path.abspath(question.model)
    )
    name = as_name(_SUFFIXES.sub("", Path(typed).name))
    artifacts = options.artifacts or Path("artifacts")
    latest = artifacts / "checks" / name / "matrix.yaml"
    with _with_own_reports(replace(options, file=latest, artifacts=artifacts)) as options:
        stages.forget_reports(options)
        try:
            return _check(question, name, options)
        except UsageError as error:
            # The user did not write that file, and typed paths from here.
            folder = re.escape(os.path.relpath(latest.parent))
            raise UsageError(re.sub(rf"^{folder}/[\w-]+\.yaml:\d+: ", "", str(error))) from error


@contextmanager
def _with_own_reports(options: Options) -> Iterator[Options]:
    """While one check has the usual folder, another writes its reports beside that."""
    usual = options.reports_folder
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive(f"reports-{hash_value(str(usual.resolve()))}").acquire(0))
        except Timeout:
            beside = usual.with_name(f"{usual.name}-{os.getpid()}")
            options = replace(options, reports=Path(os.path.relpath(beside)))
        yield options


def _check(question: Question, name: str, options: Options) -> Exit:
    new = [specs.parse_spec(text, "--to") for text in question.new]
    old = [specs.parse_spec(question.old, "--from")] if question.old is not None else []
    with Progress() as progress:
        case = _download(_case(question), options.file, progress)
        model, recorded = _examine(question, case, options.file, progress)
        decoders = _decoders(case["inputs"], options.file, progress)
    if not old and not question.expected:
        old = [specs.recorded_spec(recorded, shown(model.path))]
    names = specs.names([*old, *new], recorded)
    case |= {"writers": [names[spec] for spec in old], "readers": [names[spec] for spec in new]}
    first = next(iter(names))
    environments = {
        names[spec]: specs.stanza(spec, first, model, recorded, decoders) for spec in names
    }
    matrix = {"environments": environments, "cases": {name: case}}
    options = replace(options, file=write_own_matrix(options.file, matrix, "check"))
    found = Project(replace(options, shared_locks=True))
    report = judged(found, Reuse.ANYWHERE, options.reads)
    locks = found.current_locks()
    if report.status is Exit.OK:
        asked = [e for e in locks if e.name in case["readers"] and not e.requirements]
        report = replace(report, unanswered=why_untested(report.results, asked, locks))
    used = (e for e in found.matrix.environments if e in locks)
    print(*(_introduction(e, locks[e], recorded) for e in used), "", sep="\n")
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


def _node(value: Any, file: Path, label: str) -> Node:
    raw = yaml.compose(yaml.safe_dump(plain(value, file.parent)), yaml.BaseLoader)
    assert raw
    return Node(raw, file.absolute(), label)


def _download(settings: Any, file: Path, progress: Progress) -> Any:
    """Fetch each URL now, so that the matrix needs only its hash, and holds no credential."""
    if not isinstance(settings, dict):
        return settings
    if not isinstance(settings.get("url"), str):
        return {key: _download(value, file, progress) for key, value in settings.items()}
    source = read_source(_node({k: v for k, v in settings.items() if k in KEYS}, file, "URL"))
    with source.reading():
        fetch(source, progress)
    return settings | {"url": strip_credentials(settings["url"])}


def _decoders(inputs: Any, file: Path, progress: Progress) -> list[str]:
    """The packages that read these inputs."""
    needed: list[str] = []
    for name, given in read_inputs(_node(inputs, file, "--inputs")).items() if inputs else ():
        if isinstance(given, InputFile):
            with given.source.reading():
                kind = kind_of(fetch(given.source, progress))
            # Any matrix adds pandas for a table that is all of the inputs.
            needed += (one for one in DECODERS[kind] if name or one != "pandas")
    return list(dict.fromkeys(needed))


def _examine(
    question: Question, case: dict[str, Any], file: Path, progress: Progress
) -> tuple[Model, Provenance]:
    source = read_source(_node(case["model"], file, "MODEL"))
    own_load = case["recipe"] and "load" in definitions(case["recipe"])
    with source.reading():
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
    url, _, fragment = text.rpartition("#")
    settings = dict(parse_qsl(fragment))
    if not url or not settings.keys() & {"sha256", "sha1"}:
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
