"""A matrix as a file of tests. The first test to start runs all that pytest has selected."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pytest

from crossload.commands.arguments import make_parser
from crossload.commands.options import open_project, run_options
from crossload.core.results import Report, Result
from crossload.core.verdicts import Verdict
from crossload.execution.scheduler import Reuse
from crossload.planning.plan import Selection
from crossload.project.run import run_cells
from crossload.project.step_runner import StepRunner
from crossload.reports import files, text
from crossload.util.credentials import redact
from crossload.util.errors import CrossloadError
from crossload.util.printable import printable


class MatrixFile(pytest.File):
    def collect(self) -> Iterator["CellTest"]:
        option = self.config.getoption
        arguments = make_parser().parse_args(["run"])  # For its defaults.
        vars(arguments).update(
            file=self.path,
            locked=option("crossload_locked"),
            runtime=option("crossload_runtime") or arguments.runtime,
            jobs=max(1, option("crossload_jobs") or arguments.jobs),
        )
        self._running = run_options(arguments)
        try:
            self._project = open_project(arguments)
        except CrossloadError as error:
            raise self.CollectError(redact(str(error))) from error
        for cell in self._project.selected:
            yield CellTest.from_parent(self, name=cell.id)

    @cached_property
    def report(self) -> Report | CrossloadError | OSError:
        """An error is kept too, so that the run is not tried again for each test."""
        project = self._project
        ids = {item.name for item in self.session.items if item.parent is self}
        if len(ids) < len(project.selected):
            options = replace(project.options, selection=Selection(cell=sorted(ids)))
            selected = [cell for cell in project.selected if cell.id in ids]
            project = replace(project, options=options, selected=selected)
        try:
            files.forget(project.options.reports_folder)
            runner = StepRunner(project, self._running)
            report = run_cells(runner, Reuse.ANYWHERE, self._running.reads)
            files.write(report, project.options.reports_folder)
        except (CrossloadError, OSError) as error:
            return error
        return report

    @cached_property
    def results(self) -> dict[str, Result]:
        assert isinstance(self.report, Report)
        return {result.cell.id: result for result in self.report.results}


class CellTest(pytest.Item):
    parent: MatrixFile

    def setup(self) -> None:
        """To pytest, what fails here is an error, and so says nothing against the model."""
        report = self.parent.report
        if not isinstance(report, Report):
            pytest.fail(redact(str(report)), pytrace=False)
        result = self.parent.results[self.name]
        if result.is_problem and result.verdict.is_error:
            pytest.fail(_describe(report, result), pytrace=False)
        for entry in (entry for entry in report.obsolete if entry.names(self.name)):
            pytest.fail(printable(text.obsolete(entry)), pytrace=False)
        if report.unanswered and result.verdict is Verdict.MATCH:
            pytest.fail(printable(report.unanswered), pytrace=False)

    def runtest(self) -> None:
        report = self.parent.report
        assert isinstance(report, Report)
        result = self.parent.results[self.name]
        if result.waiver:
            pytest.xfail(printable(f"known {result.verdict}: {result.waiver.reason}"))
        if result.verdict is Verdict.SKIPPED:
            raise pytest.skip.Exception(printable(result.message), _use_item_location=True)
        if result.is_problem:
            pytest.fail(_describe(report, result), pytrace=False)

    def reportinfo(self) -> tuple[Path | os.PathLike[str], int, str]:
        return self.path, 0, self.name


def _describe(report: Report, result: Result) -> str:
    lines = [f"{result.verdict}: {result.message}", *text.lead(result), *text.scope(result)]
    lines += [*text.remarks(result), f"rerun: {text.rerun(report, result)}"]
    return redact(printable("\n".join(lines)))
