"""Loads a project: from matrix.yaml to the cells that the command line selects."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from crossload import config
from crossload.core.matrix import Case, Matrix
from crossload.core.sources import Download, InputFile
from crossload.core.steps import Cell
from crossload.environments import platforms
from crossload.environments.locks import LockStore
from crossload.planning.plan import plan
from crossload.project.listings import OnlineResolver
from crossload.project.options import ProjectOptions
from crossload.project.resolve import resolve
from crossload.project.stored_writers import with_stored
from crossload.store.buckets import Bucket, open_bucket
from crossload.store.published import Published
from crossload.util.errors import UsageError
from crossload.util.progress import Progress


@dataclass(frozen=True)
class Project:
    """A matrix with its plan, its locks and its store, which is what every command starts from.

    Its models have been found and recognised, but nothing has been locked, built or run. A
    StepRunner does that.
    """

    options: ProjectOptions
    matrix: Matrix
    planned: list[Cell]
    selected: list[Cell]
    locks: LockStore
    # The team's store, if it has one.
    bucket: Bucket | None
    published: Published | None

    @property
    def runnable(self) -> list[Cell]:
        return [cell for cell in self.selected if not cell.skip]


def load_project(
    options: ProjectOptions,
    *,
    shared_locks: bool = False,
    with_stored_writers: bool = True,
    with_downloads: bool = True,
) -> Project:
    """Read the matrix, ask the store for its writers, find the models, plan, and select.

    With `shared_locks`, locks that were lately made in other folders will do. A command that reads
    no model can do without the store's writers, or without downloading a model.
    """
    root = Path(os.path.abspath(options.file)).parent
    platform = platforms.named(options.platform) if options.platform else platforms.current()
    locks = LockStore(root, options.locked, options.upgrade, shared_locks, None, platform)
    matrix = config.load(options.file, OnlineResolver(locks))
    selection = options.selection
    selection.require_cases(matrix.cases)

    location = options.store or matrix.store
    bucket = open_bucket(location) if location else None
    published = Published(bucket, options.artifacts_folder) if bucket else None
    if with_stored_writers:
        cases = (_list_stored(case, options, published, str(bucket)) for case in matrix.cases)
        matrix = replace(matrix, cases=tuple(cases))

    def is_wanted(case: Case) -> bool:
        return selection.may_select(case) and (with_downloads or not _has_download(case))

    with Progress() as progress:
        matrix = resolve(matrix, progress, is_wanted, platform.name)
    planned = plan(matrix)
    is_known = planned or not any(map(selection.may_select, matrix.cases))
    if any(case.suite and selection.may_select(case) for case in matrix.cases):
        # `with_members` will select among its members. Until then, the suite stands for them.
        wanted = [cell for cell in planned if selection.may_select(cell.case)]
        selected = replace(selection, case=(), cell=()).apply(wanted)
    else:
        selected = selection.apply(planned) if is_known else []
    return Project(options, matrix, planned, selected, locks, bucket, published)


def _has_download(case: Case) -> bool:
    files = [given.source for given in case.inputs.values() if isinstance(given, InputFile)]
    return any(source and isinstance(source.origin, Download) for source in (case.source, *files))


def _list_stored(
    case: Case, options: ProjectOptions, published: Published | None, store: str
) -> Case:
    if not case.stored or not options.selection.may_select(case):
        return case
    if not published:
        raise UsageError(f"{case.location}: `stored` needs `store:` in the matrix, or --store.")
    # The very run that is about to publish the first one cannot find any.
    required = not (options.publish and case.writers)
    return with_stored(case, published, store, required)
