"""Turns a matrix into cells, and picks those that the command line asks for."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import product

from packaging.version import Version

from crossload.catalogue.formats import FORMATS
from crossload.core.matrix import (
    CUSTOM,
    EXPECTED,
    MAX_CELLS,
    Case,
    Environment,
    Matrix,
    PublishedWriter,
    Writer,
)
from crossload.core.scenarios import PLAIN
from crossload.core.steps import Cell, Direction, FolderRef, Step, UserFiles, with_own_model
from crossload.core.tasks import Read, Write
from crossload.core.tolerances import between
from crossload.environments.lock import Lock
from crossload.environments.versions import parse_version
from crossload.planning.cache_scenarios import Scenarios
from crossload.planning.conversions import Converted, plan_routes
from crossload.util.errors import UsageError
from crossload.util.globs import matches_any
from crossload.util.yaml_nodes import nearest

_EMPTY_FOLDER = "@empty-folder"


def plan(matrix: Matrix) -> list[Cell]:
    # Again, now that the store has said which writers it has.
    most = sum(case.most_cells for case in matrix.cases)
    if most > MAX_CELLS:
        raise UsageError(f"{matrix.path.name} pairs up {most:,} cells; the limit is {MAX_CELLS:,}.")
    cells = []
    for case in matrix.cases:
        own = cells_of(case)
        is_whole = case.is_listed and not case.member  # Only some writers may have been asked.
        if is_whole and not any(cell.reader in case.readers for cell in own):
            raise UsageError(
                f"{case.location}: case `{case.name}` has no reader, as all are older than its "
                "writers.\nAdd `rollback: true`, or name a reader exactly."
            )
        cells += own
    ids = dict.fromkeys(cell.id for cell in cells).keys()
    complete = all(case.is_listed for case in matrix.cases)
    for known in matrix.known:
        for pattern in known.cells:
            if complete and not matches_any(pattern, ids):
                hint = nearest(pattern, ids)
                raise UsageError(f"{known.location}: `{pattern}` matches no cell. {hint}")
    return cells


def cells_of(case: Case) -> list[Cell]:
    if case.source and not case.model:  # It was not selected, and so not fetched.
        return []
    return list(_cache_cells(case) if case.scenarios else _cells(case))


def with_locked_directions(cells: Sequence[Cell], locks: Mapping[Environment, Lock]) -> list[Cell]:
    """Where the matrix pins no version, the locks tell an upgrade from a rollback."""
    direction = cache(partial(_direction, locks=locks))

    def directed(cell: Cell) -> Cell:
        if cell.direction is not Direction.CROSS or cell.conversions:
            return cell
        found = direction(cell.format, cell.writer, cell.reader)
        return cell if found is Direction.CROSS else replace(cell, direction=found)

    return list(map(directed, cells))


@dataclass(frozen=True)
class Selection:
    """Globs. A cell must match one of each kind that is given."""

    case: Sequence[str] = ()
    writer: Sequence[str] = ()
    reader: Sequence[str] = ()
    cell: Sequence[str] = ()
    converter: Sequence[str] = ()

    def may_select(self, case: Case) -> bool:
        """As far as that can be told before its files are fetched."""

        def matches(patterns: Sequence[str], names: Iterable[str]) -> bool:
            return not patterns or any(fnmatchcase(n, p) for n in names for p in patterns)

        def names_of(environments: Iterable[Writer]) -> Iterator[str]:
            return (name for e in environments for name in (e.name, e.family or e.name))

        return (
            (not self.case or any(map(case.answers_to, self.case)))
            and (not self.cell or any(map(case.could_have, self.cell)))
            and matches(self.reader, names_of((*case.writers, *case.readers)))
            and (bool(case.stored) or matches(self.writer, names_of((*case.writers, EXPECTED))))
        )

    def may_select_writer(self, writer: Environment) -> bool:
        names = (writer.name, writer.family or writer.name)
        in_cells = [parts[2] if len(parts := p.split("/")) == 4 else "*" for p in self.cell]
        return all(
            not patterns or any(fnmatchcase(name, p) for name in names for p in patterns)
            for patterns in (self.writer, in_cells)
        )

    def require_cases(self, cases: Sequence[Case]) -> None:
        names = [case.name for case in cases]
        for pattern in self.case:
            if not any(case.answers_to(pattern) for case in cases):
                raise UsageError(f"--case {pattern} matches nothing. {nearest(pattern, names)}")

    def apply(self, cells: Sequence[Cell]) -> list[Cell]:
        chosen = list(cells)
        for kind, patterns in vars(self).items():
            if not patterns:
                continue
            names = dict.fromkeys(name for cell in cells for name in _names(cell, kind))
            matching = set[str]()
            for pattern in patterns:
                if not (found := [name for name in names if fnmatchcase(name, pattern)]):
                    raise UsageError(
                        f"--{kind} {pattern} matches nothing. {nearest(pattern, names)}"
                    )
                matching.update(found)
            chosen = [cell for cell in chosen if matching.intersection(_names(cell, kind))]
        if not chosen:
            raise UsageError(
                "No cell matches all of the selectors. `crossload plan` lists the cells."
            )
        return chosen


def _names(cell: Cell, kind: str) -> list[str]:
    if kind == "cell":
        return [cell.id]
    if kind == "case":
        return [cell.case.name, *([cell.case.member.parent] if cell.case.member else [])]
    converters = [step.environment for step in cell.conversions]
    sides: dict[str, Sequence[Writer]] = {"writer": [cell.writer], "reader": [cell.reader]}
    found = sides.get(kind, converters)
    return [name for e in found for name in (e.name, e.family or e.name)]


def _cells(case: Case) -> Iterator[Cell]:
    for format_name, writer in product(case.formats, case.writers):
        yield from cells_of_writer(case, format_name, writer)
    yield from _golden_cells(case)


def _cache_cells(case: Case) -> Iterator[Cell]:
    """Each scenario runs in each writer. Readers meet the cache of the plain one."""
    scenarios = Scenarios(case, _users_files(case))
    for scenario, writer in product(case.scenarios, case.writers):
        others = case.readers if scenario.name == PLAIN else ()
        for reader in dict.fromkeys([*(() if writer in others else [writer]), *others]):
            direction = _pinned_direction(CUSTOM, writer, reader)
            if _is_planned(case, reader, direction):
                yield scenarios.cell(scenario, writer, reader, direction)


def _is_planned(case: Case, reader: Environment, direction: Direction) -> bool:
    return direction is not Direction.ROLLBACK or case.rollback or reader.name in case.named_readers


def cells_of_writer(case: Case, format_name: str, writer: Environment) -> Iterator[Cell]:
    """Every cell of one artifact, and of what it is converted to."""
    address = f"{case.name}/{format_name}/{writer.name}"
    saved = format_name
    given = _users_files(case)
    if case.model:
        saved, given = with_own_model(case, writer, format_name, given)
    recorded = case
    if case.model and case.routes and not case.inputs:
        # A conversion is seldom meant to hold at a threshold's last digit, or for missing values.
        recorded = replace(case, options={"probe": False, **case.options})
    write = Step(Write(), writer, recorded, saved, address, given)
    written = {folder: FolderRef(write, folder) for folder in ("model", "inputs", "outputs")}

    def read(reader: Environment, slot: str, *folders: str) -> FolderRef:
        own_format, parts = with_own_model(case, reader, format_name, written)
        needs = {folder: parts[folder] for folder in folders}
        task = Read(empty_folder_check="model" not in folders)
        step = Step(task, reader, case, own_format, f"{address}/{slot}", needs)
        return FolderRef(step, "outputs")

    readers = () if case.routes else case.readers
    control = empty_folder_check = None
    loads = case.model or _can_load(writer, format_name) or writer in readers
    if loads and not (case.skip and case.routes):
        control = read(writer, writer.name, "model", "inputs")
        empty_folder_check = read(writer, _EMPTY_FOLDER, "inputs") if case.has_own_loading else None
    cell = partial(
        Cell,
        case,
        writer=writer,
        expected=written["outputs"],
        control=control,
        empty_folder_check=empty_folder_check,
    )
    unlisted = [writer] if control and writer not in readers else []
    for reader in (*unlisted, *readers):
        direction = _pinned_direction(format_name, writer, reader)
        if _is_planned(case, reader, direction):
            own = control if reader is writer else None
            actual = own or read(reader, reader.name, "model", "inputs")
            yield cell(
                format_name,
                reader=reader,
                direction=direction,
                actual=actual,
                tolerance=between(case.tolerance, writer, reader),
            )
    yield from _converted_cells(cell, case, format_name, writer, written)


def _converted_cells(
    cell: Callable[..., Cell],
    case: Case,
    format_name: str,
    writer: Writer,
    given: Mapping[str, FolderRef],
) -> Iterator[Cell]:
    routes = plan_routes(Converted(case, writer, format_name, format_name, given))
    for (converted, tolerance), reader in product(routes, case.readers):
        places = {writer, reader, *(step.environment for step in converted.steps)}
        yield cell(
            format_name,
            route=converted.route,
            reader=reader,
            direction=Direction.SAME if len(places) == 1 else Direction.CROSS,
            actual=converted.read_in(reader),
            tolerance=between(tolerance, writer, reader),
            conversions=converted.steps,
        )


def _golden_cells(case: Case) -> Iterator[Cell]:
    if case.model and (case.expected or not case.has_reference):
        given = {**_users_files(case), "outputs": FolderRef(UserFiles(case, "outputs"), "outputs")}
        yield from _cells_of_files(case, case.model.format, EXPECTED, given)
    for writer in case.stored_writers:
        artifact = UserFiles(case, "", writer.artifact)
        given = {folder: FolderRef(artifact, folder) for folder in ("model", "inputs", "outputs")}
        yield from _cells_of_files(case, writer.artifact.format, writer, given)


def _cells_of_files(
    case: Case, format_name: str, writer: Writer, given: Mapping[str, FolderRef]
) -> Iterator[Cell]:
    """Plan the cells of a writer that does not run here, and so has no control."""
    cell = partial(
        Cell, case, writer=writer, expected=given["outputs"], control=None, empty_folder_check=None
    )
    yield from _converted_cells(cell, case, format_name, writer, given)
    if case.routes:
        return
    for reader in case.readers:
        own_format, parts = with_own_model(case, reader, format_name, given)
        needs = {name: part for name, part in parts.items() if name != "outputs"}
        without_model = {name: part for name, part in needs.items() if name != "model"}
        address = f"{case.name}/{format_name}/{writer.name}/{reader.name}"
        read = Step(Read(), reader, case, own_format, address, needs)
        check = Read(empty_folder_check=True)
        blind = replace(read, task=check, address=address + _EMPTY_FOLDER, needs=without_model)
        direction = Direction.CROSS
        if isinstance(writer, PublishedWriter):
            direction = _pinned_direction(format_name, writer, reader)
        if _is_planned(case, reader, direction):
            yield cell(
                format_name,
                reader=reader,
                direction=direction,
                actual=FolderRef(read, "outputs"),
                empty_folder_check=FolderRef(blind, "outputs") if case.has_own_loading else None,
                tolerance=between(case.tolerance, writer, reader),
            )


def _users_files(case: Case) -> Mapping[str, FolderRef]:
    given = {}
    if case.model:
        given["model"] = FolderRef(UserFiles(case, "model", model=case.model), "model")
    if case.inputs:
        given["inputs"] = FolderRef(UserFiles(case, "inputs"), "inputs")
    return given


def _can_load(writer: Environment, format_name: str) -> bool:
    entry = FORMATS.get(format_name)
    return entry is None or not entry.portable or entry.framework in writer.declared


@cache  # Cases share their environments.
def _pinned_direction(format_name: str, writer: Writer, reader: Environment) -> Direction:
    return _direction(format_name, writer, reader, {})


def _direction(
    format_name: str, writer: Writer, reader: Environment, locks: Mapping[Environment, Lock]
) -> Direction:
    if writer is reader:
        return Direction.SAME

    def locked(side: Writer) -> Mapping[str, str | None]:
        return locks[side].versions if isinstance(side, Environment) and side in locks else {}

    # Where the format has no framework, or neither side names it, the first package counts.
    framework = FORMATS[format_name].framework if format_name in FORMATS else None
    if not any(framework in (*side.declared, *locked(side)) for side in (writer, reader)):
        framework = None

    def measure(side: Writer) -> tuple[str, Version | None]:
        names = side.declared
        if isinstance(side, Environment) and side.exists:  # It names nothing, so the other does.
            names = {**writer.declared, **reader.declared}
        name = framework or next(iter(names), "")
        return name, side.declared.get(name) or parse_version(locked(side).get(name) or "")

    project, old = measure(writer)
    other, new = measure(reader)
    if project != other or old is None or new is None or old == new:
        return Direction.CROSS
    return Direction.UPGRADE if old < new else Direction.ROLLBACK
