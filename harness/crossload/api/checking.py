"""`crossload.check`: the command, as a function."""

import io
import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Literal, TypeVar

from crossload.api.report import CellReport, CheckReport
from crossload.catalogue.formats import OPTIONS
from crossload.commands.arguments import make_parser
from crossload.commands.bisect import bisect as bisect_cell
from crossload.commands.check import CheckArgs, checking
from crossload.commands.options import project_options, run_options
from crossload.core.results import Result
from crossload.diagnosis.cell_runner import CellRunner
from crossload.reports import files
from crossload.util.credentials import redact
from crossload.util.errors import UsageError
from crossload.util.flags import parse_count, parse_factor, parse_tolerance
from crossload.util.yaml_nodes import nearest

T = TypeVar("T")
Text = str | os.PathLike[str]


def check(
    model: Text,
    to: Text | Sequence[Text],
    from_: Text | None = None,
    inputs: Text | Sequence[Text] | dict[str, Text] | None = None,
    *,
    expected: Text | None = None,
    format: str | None = None,
    code: Text | Sequence[Text] = (),
    recipe: Text | None = None,
    call: str | Sequence[str] = (),
    serve: str | None = None,
    outputs: str | Sequence[str] = (),
    probe: bool = False,
    labels: str | None = None,
    metric: str | None = None,
    show_rows: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    top_k: int | None = None,
    cosine: float | None = None,
    timeout: float | None = None,
    perf: bool = False,
    max_slowdown: float | None = None,
    bisect: bool = False,
    artifacts: Text | None = None,
    reports: Text | None = None,
    runtime: Literal["auto", "docker", "local"] = "auto",
    jobs: int | None = None,
    fresh: bool = False,
    **format_options: str | int | Sequence[str],
) -> CheckReport:
    """Run a model in its baseline and in each of `to`, and compare what it gives.

    Each argument is the option of `crossload check` with that name, and a list stands for an option
    that is repeated: `to=["a==1", "b==2"]` tries two changes, and `to="a==1 b==2"` one. `inputs`
    can also map names to files. The other keywords are a format's own, such as `signature`.

    The reports are written as the command writes them. Progress goes to standard error, and nothing
    to standard output. A model that breaks raises nothing: see the report's `status` and `cells`.

    Raises:
        UsageError: where the command would exit with 2.
        CrossloadError: its base class, where crossload cannot go on.
    """
    if not _as_list(to):
        raise UsageError("`to` names nothing to try.")
    if from_ is not None and expected is not None:
        raise UsageError("Give `from_` or `expected`, and not both.")
    if runtime not in ("auto", "docker", "local"):
        raise UsageError(f"`runtime` must be auto, docker or local, not {runtime!r}.")
    for name in format_options.keys() - OPTIONS.keys():
        raise UsageError(f"check() has no option `{name}`. {nearest(name, OPTIONS)}".strip())
    if isinstance(inputs, dict):
        inputs = [f"{name}={os.fspath(file)}" for name, file in inputs.items()]
    question = CheckArgs(
        model=os.fspath(model),
        new=_as_list(to),
        old=None if from_ is None else os.fspath(from_),
        expected=None if expected is None else os.fspath(expected),
        inputs=_as_list(inputs or ()),
        format=format,
        code=list(map(Path, _as_list(code))),
        recipe=Path(recipe) if recipe else None,
        call=_as_list(call),
        serve=serve,
        outputs=_as_list(outputs),
        format_options={
            name: str(value) if isinstance(value, str | int) else list(value)
            for name, value in format_options.items()
        },
        rtol=_parse("rtol", rtol, parse_tolerance),
        atol=_parse("atol", atol, parse_tolerance),
        top_k=top_k,
        cosine=_parse("cosine", cosine, parse_tolerance),
        labels=labels,
        metric=metric,
        probe=probe,
        timeout=None if timeout is None else str(timeout),
    )
    arguments = make_parser().parse_args(["check", "MODEL", "--to", "SPEC"])  # For its defaults.
    vars(arguments).update(
        artifacts=artifacts and Path(artifacts),
        reports=reports and Path(reports),
        show_rows=show_rows,
        costs=perf,
        max_slowdown=_parse("max_slowdown", max_slowdown, parse_factor),
        runtime=runtime,
        jobs=_parse("jobs", jobs, parse_count) or arguments.jobs,
        fresh=fresh,
    )
    running = run_options(arguments)
    with checking(question, project_options(arguments), running) as checked:
        report, options = checked.report, checked.options
        files.write(report, options.reports_folder)
        cells = []
        for result in report.results:
            said = io.StringIO()
            if bisect and result.verdict.is_failure:
                with redirect_stdout(said):
                    bisect_cell(CellRunner(options, running, result.cell.id))
            cells.append(_as_cell(result, said.getvalue().strip()))
    folder = options.reports_folder.absolute()
    return CheckReport(int(report.status), tuple(cells), checked.notes, report.unanswered, folder)


def _as_list(given: Text | Sequence[Text]) -> list[str]:
    return [os.fspath(one) for one in ([given] if isinstance(given, str | os.PathLike) else given)]


def _parse(name: str, value: float | None, parse: Callable[[str], T]) -> T | None:
    try:
        return None if value is None else parse(str(value))
    except ArgumentTypeError as error:
        raise UsageError(f"`{name}` {error}.") from None


def _as_cell(result: Result, bisection: str) -> CellReport:
    cell, scope = result.cell, result.scope
    return CellReport(
        id=cell.id,
        writer=cell.writer.name,
        reader=cell.reader.name,
        verdict=result.verdict.value,
        message=redact(result.message),
        is_control=cell.is_control,
        max_abs=result.max_abs,
        changed={name: (old, new) for name, (old, new) in scope.changed.items()} if scope else {},
        tested=tuple(scope.tested) if scope else (),
        bisection=redact(bisection) or None,
    )
