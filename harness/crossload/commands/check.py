"""`crossload check`: writes a matrix of one case from the command line, and runs it."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml
from filelock import Timeout

from crossload.catalogue.formats import FORMATS, OPTIONS
from crossload.catalogue.interface import Provenance
from crossload.commands import specs, stages
from crossload.commands.baseline import find_baseline, read_spec
from crossload.commands.bisect import bisect
from crossload.commands.generated import plain, write_own_matrix
from crossload.commands.introduction import introduce
from crossload.commands.options import given_fields, project_options, run_options
from crossload.commands.typed_sources import parse_inputs, parse_source, require_path
from crossload.commands.untested import why_untested
from crossload.config.cases import read_model_options
from crossload.config.inputs import read_inputs
from crossload.config.services import find_service, is_function_name
from crossload.config.sources import KEYS, as_own_file, read_source
from crossload.core.matrix import CUSTOM
from crossload.core.recipes import definitions
from crossload.core.results import Report
from crossload.core.sources import InputFile, Model
from crossload.diagnosis.cell_runner import CellRunner
from crossload.execution.scheduler import Reuse
from crossload.project.options import ProjectOptions, RunOptions
from crossload.project.project import load_project
from crossload.project.run import run_cells
from crossload.project.step_runner import StepRunner
from crossload.reports import files
from crossload.sources.fetch import fetch, refuse_pointers
from crossload.sources.hubs import fetch_from_hub, is_hub_url
from crossload.sources.inputs.kinds import DECODERS, kind_of
from crossload.sources.models.provenance import read_provenance
from crossload.sources.models.recognise import recognise
from crossload.util.credentials import strip_credentials
from crossload.util.errors import Exit, UnreadableError, UsageError
from crossload.util.hashing import hash_value
from crossload.util.locking import file_lock
from crossload.util.names import as_name
from crossload.util.printable import printable
from crossload.util.progress import Progress
from crossload.util.yaml_nodes import Node, nearest

_SUFFIXES = re.compile(r"(-symbol|-\d{4,})?(\.[A-Za-z]\w*)+$")


@dataclass(frozen=True)
class CheckArgs:
    model: str
    new: Sequence[str]
    old: str | None = None
    expected: str | None = None
    inputs: Sequence[str] = ()
    format: str | None = None
    code: Sequence[Path] = ()
    recipe: Path | None = None
    call: Sequence[str] = ()
    serve: str | None = None
    outputs: Sequence[str] = ()
    # Those that the formats have, such as `signature`.
    format_options: Mapping[str, str | list[str]] = field(default_factory=dict)
    rtol: float | None = None
    atol: float | None = None
    top_k: int | None = None
    cosine: float | None = None
    labels: str | None = None
    metric: str | None = None
    probe: bool = False
    timeout: str | None = None
    bisect: bool = False


@dataclass(frozen=True)
class Checked:
    report: Report
    # With the matrix that was made.
    options: ProjectOptions
    # Where the baseline comes from, and what each environment got.
    notes: tuple[str, ...]


def main(arguments: Namespace) -> Exit:
    typed = {name: vars(arguments)[f"option_{name}"] for name in OPTIONS}
    format_options = {
        name: ",".join(value).split(",") if isinstance(value, list) else value
        for name, value in typed.items()
        if value
    }
    question = CheckArgs(**given_fields(CheckArgs, arguments), format_options=format_options)
    return check(question, project_options(arguments), run_options(arguments))


def check(question: CheckArgs, options: ProjectOptions, running: RunOptions) -> Exit:
    with checking(question, options, running) as checked:
        print(*map(printable, checked.notes), "", sep="\n")
        status = stages.write_reports(checked.report, checked.options)
        for result in checked.report.results:
            if question.bisect and result.verdict.is_failure:
                print()
                bisect(CellRunner(checked.options, running, result.cell.id))
    return status


@contextmanager
def checking(
    question: CheckArgs, options: ProjectOptions, running: RunOptions
) -> Iterator[Checked]:
    """Run a check, and print nothing. Its folder of reports is its own until the block ends."""
    name = _case_name(question.model)
    artifacts = options.artifacts or Path("artifacts")
    latest = artifacts / "checks" / name / "matrix.yaml"
    with _with_own_reports(replace(options, file=latest, artifacts=artifacts)) as options:
        files.forget(options.reports_folder)
        try:
            yield _check(question, name, options, running)
        except UsageError as error:
            # The user did not write that file, and typed paths from here.
            folder = re.escape(os.path.relpath(latest.parent))
            raise UsageError(re.sub(rf"^{folder}/[\w-]+\.yaml:\d+: ", "", str(error))) from error


def _case_name(model: str) -> str:
    if is_hub_url(model):
        return as_name(re.sub(r"@(refs/\w+/)?[^/]*", "", model).rstrip("/").rpartition("/")[2])
    is_url = "://" in model
    typed = urlsplit(strip_credentials(model)).path if is_url else os.path.abspath(model)
    return as_name(_SUFFIXES.sub("", Path(typed).name))


@contextmanager
def _with_own_reports(options: ProjectOptions) -> Iterator[ProjectOptions]:
    """While one check has the usual folder, another writes its reports beside that."""
    usual = options.reports_folder
    with ExitStack() as stack:
        try:
            stack.enter_context(file_lock(f"reports-{hash_value(str(usual.resolve()))}").acquire(0))
        except Timeout:
            beside = usual.with_name(f"{usual.name}-{os.getpid()}")
            options = replace(options, reports=Path(os.path.relpath(beside)))
        yield options


def _check(question: CheckArgs, name: str, options: ProjectOptions, running: RunOptions) -> Checked:
    folder = options.file.parent
    new = [read_spec(text, "--to", folder) for text in question.new]
    old = [read_spec(question.old, "--from", folder)] if question.old is not None else []
    if not old and not question.expected and is_hub_url(question.model):
        raise UsageError(
            f"{question.model} records only what its publisher ran. Say what you run with --from."
        )
    with Progress() as progress:
        case = _case(question)
        case = {
            key: _download(value, options.file, progress, key == "model" and _has_own_load(case))
            for key, value in case.items()
        }
        model, recorded = _examine(question, case, options.file, progress)
        decoders = _decoders(case, options.file, progress)
    if (old or question.expected) and not recorded.is_own:
        recorded = replace(recorded, packages=dict.fromkeys(recorded.packages))
    if not old and not question.expected:
        asked = [r.name for spec in new if not spec.requirements for r in spec.named]
        # A table's reader is among the decoders only where a matrix would not add it.
        needed = [*asked, *decoders, *(["pandas"] if case["inputs"] else [])]
        code = [*case["code"], *filter(None, [case["recipe"]])]
        old = [find_baseline(recorded, model.path, needed, code, folder)]
    names = specs.names([*old, *new], recorded)
    case |= {"writers": [names[spec] for spec in old], "readers": [names[spec] for spec in new]}
    first = next(iter(names))

    def entry(spec: specs.Spec) -> dict[str, object]:
        if old and specs.is_change(spec, first, model):
            return {"from": names[first], **specs.as_written(spec)}
        # A service's requirements hold whatever it reads its inputs with.
        added = () if question.serve and spec.requirements else decoders
        return specs.environment_entry(spec, first, model, recorded, added)

    matrix = {"environments": {names[spec]: entry(spec) for spec in names}, "cases": {name: case}}
    options = replace(options, file=write_own_matrix(options.file, matrix, "check"))
    runner = StepRunner(load_project(options, shared_locks=True), running)
    report = run_cells(runner, Reuse.ANYWHERE, running.reads)
    locks = runner.current_locks()
    if report.status is Exit.OK:
        readers = [e for e in locks if e.name in case["readers"] and not e.requirements]
        report = replace(report, unanswered=why_untested(report.results, readers, locks))
    said = introduce(runner.project.matrix.environments, locks, recorded)
    return Checked(report, options, (*said, *(note for spec in names for note in spec.notes)))


def _case(question: CheckArgs) -> dict[str, Any]:
    recipe = question.recipe
    code = [require_path(str(path)) for path in question.code]
    if question.serve:
        code += _code_of_service(question.serve, code)
    else:
        recipe = recipe or next(filter(_is_recipe, question.code), None)
    if question.expected and not (question.inputs or recipe or question.serve or question.call):
        raise UsageError("--expected needs --inputs: those for which the outputs are right.")
    if question.format and question.format not in (known := [*FORMATS, CUSTOM]):
        raise UsageError(f"unknown format `{question.format}`. {nearest(question.format, known)}")
    return {
        "model": parse_source(question.model),
        "format": question.format,
        "recipe": recipe and require_path(str(recipe)),
        "code": code,
        "call": [name for names in question.call for name in names.split(",")],
        "serve": question.serve,
        "inputs": parse_inputs(question.inputs),
        "expected": question.expected and parse_source(question.expected),
        "outputs": list(question.outputs),
        **question.format_options,
        "labels": question.labels,
        "metric": question.metric,
        "probe": question.probe or None,
        "tolerance": {key: getattr(question, key) for key in ("rtol", "atol", "top_k", "cosine")},
        "timeout": question.timeout,
    }


def _is_recipe(path: Path) -> bool:
    """Other code may well have a load(), but only a recipe has these."""
    found = definitions(path) if path.is_file() else {}
    return "skeleton" in found or len(found.get("infer", ())) == 2


def _code_of_service(name: str, listed: Sequence[Path]) -> list[Path]:
    """The matrix is written to another folder, from which the function would not be found."""
    found = find_service(name, [Path.cwd()]) if is_function_name(name) else None
    return [found] if found and found not in listed else []


def _node(value: Any, file: Path, label: str) -> Node:
    raw = yaml.compose(yaml.safe_dump(plain(value, file.parent)), yaml.BaseLoader)
    assert raw
    return Node(raw, file.absolute(), label)


def _download(settings: Any, file: Path, progress: Progress, is_own_file: bool = False) -> Any:
    """Fetch each URL now, so that the matrix needs only its hash, and holds no credential."""
    if isinstance(settings, str) and is_hub_url(settings):
        try:
            return fetch_from_hub(settings, progress).pinned
        except UnreadableError as error:
            raise UsageError(str(error)) from error
    if not isinstance(settings, dict):
        return settings
    if not isinstance(settings.get("url"), str):
        return {key: _download(value, file, progress) for key, value in settings.items()}
    source = read_source(_node({k: v for k, v in settings.items() if k in KEYS}, file, "URL"))
    with source.reading():
        fetch(as_own_file(source) if is_own_file else source, progress)
    return settings | {"url": strip_credentials(settings["url"])}


def _decoders(case: Mapping[str, Any], file: Path, progress: Progress) -> list[str]:
    """The packages that read its inputs."""
    needed: list[str] = []
    if case["inputs"]:
        for name, given in read_inputs(_node(case["inputs"], file, "--inputs")).items():
            if isinstance(given, InputFile):
                with given.source.reading():
                    kind = kind_of(fetch(given.source, progress))
                # Any matrix adds pandas for a table that crossload makes all of the inputs.
                is_added = not name and not case["serve"]
                needed += (one for one in DECODERS[kind] if not is_added or one != "pandas")
    return list(dict.fromkeys(needed))


def _examine(
    question: CheckArgs, case: dict[str, Any], file: Path, progress: Progress
) -> tuple[Model, Provenance]:
    source = read_source(_node(case["model"], file, "MODEL"))
    if _has_own_load(case):
        source = as_own_file(source)
    with source.reading():
        path = fetch(source, progress)
        typed = _node(dict(question.format_options), file, "MODEL").keys(OPTIONS)
        options = read_model_options(typed)
        try:
            model = recognise(path, question.format, options)
        except UnreadableError:
            if not _has_own_load(case):
                raise
            model = Model(CUSTOM, path)
        refuse_pointers(model.path)
        return model, read_provenance(model)


def _has_own_load(case: Mapping[str, Any]) -> bool:
    return bool(case["serve"] or (case["recipe"] and "load" in definitions(case["recipe"])))
