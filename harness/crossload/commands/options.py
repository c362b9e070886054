"""Turns parsed arguments into the options of a project and of its run."""

from argparse import Namespace
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from crossload.planning.plan import Selection
from crossload.project.options import ProjectOptions, RunOptions
from crossload.project.project import Project, load_project
from crossload.project.suites import with_members
from crossload.runtimes.gpus import Gpus

if TYPE_CHECKING:
    from crossload.diagnosis.cell_runner import CellRunner


def project_options(arguments: Namespace) -> ProjectOptions:
    given = given_fields(ProjectOptions, arguments)
    return ProjectOptions(**given, selection=Selection(**given_fields(Selection, arguments)))


def run_options(arguments: Namespace) -> RunOptions:
    gpus = Gpus(arguments.gpus, arguments.require_gpu, arguments.cells_per_gpu)
    given = given_fields(RunOptions, arguments)
    given["gpus"] = gpus
    return RunOptions(**given)


def open_project(arguments: Namespace, with_stored_writers: bool = True) -> Project:
    project = load_project(project_options(arguments), with_stored_writers=with_stored_writers)
    return with_members(project, run_options(arguments))


def open_cell(arguments: Namespace) -> "CellRunner":
    from crossload.diagnosis.cell_runner import CellRunner, locate  # Slow to import.

    options = locate(project_options(arguments), arguments.file, arguments.cell_id)
    return CellRunner(options, run_options(arguments), arguments.cell_id)


def given_fields(kind: Any, arguments: Namespace) -> dict[str, Any]:
    """Pick a dataclass's fields, as far as the command has them and they were given."""
    values = {field.name: vars(arguments).get(field.name) for field in fields(kind)}
    return {name: value for name, value in values.items() if value is not None}
