"""Completes a matrix with what only its files can say: each model's format, and what it takes."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlsplit

from crossload.catalogue.formats import FORMATS, OPTIONS
from crossload.catalogue.frameworks import framework
from crossload.catalogue.interface import TakesText
from crossload.catalogue.suites import SUITES
from crossload.config.environments import with_companions
from crossload.core.matrix import CUSTOM, Case, Code, Commit, Conversion, Environment, Matrix
from crossload.core.recipes import definitions
from crossload.core.sources import Download, InputFile, Model, Source
from crossload.environments.commits import Checkout
from crossload.sources.archives import is_archive
from crossload.sources.fetch import fetch, refuse_pointers
from crossload.sources.hubs import is_hub_url, with_bases
from crossload.sources.inputs.kinds import (
    is_lines,
    kind_by_name,
    kind_of,
    read_as_lines,
    refuse_unusable,
)
from crossload.sources.models.recognise import recognise
from crossload.sources.served import find_served
from crossload.util.errors import CrossloadError, UnreadableError
from crossload.util.folders import display_path
from crossload.util.progress import Progress

_SKELETON = """\
List under `code` a file with the model's class, or with this:

    # skeleton.py, for --code skeleton.py
    def skeleton():
        return YourModel(its, arguments)"""


def resolve(
    matrix: Matrix, progress: Progress, wanted: Callable[[Case], bool], platform: str
) -> Matrix:
    """Of a case that is not `wanted`, no model is fetched, and no fault in a file is raised.

    What the environments are given does not depend on that.
    """
    checkout = cache(Checkout)
    cases = [
        _with_served(case, checkout, progress)
        if wanted(case)
        else _as_far_as_at_hand(case, progress)
        for case in matrix.cases
    ]
    # A table reaches a model as a data frame.
    fed_tables = {
        e.lock_name
        for c in cases
        if _has_table(c, progress, wanted(c))
        for e in _given_raw_inputs(c)
    }
    compiling = {e.lock_name for c in cases if c.scenarios for e in (*c.writers, *c.readers)}

    @cache
    def complete(environment: Environment) -> Environment:
        if environment.baseline:
            environment = replace(environment, baseline=complete(environment.baseline))
        if environment.lock_name in fed_tables:
            environment = with_companions(environment, ["pandas"])
        environment = _with_suites(environment, cases)
        if environment.exists:
            return with_companions(environment, _frameworks_of(environment, cases))
        # On macOS the compiler is Xcode's.
        if environment.lock_name in compiling and platform.startswith("linux"):
            return _with_compiler(environment)
        return environment

    def complete_all(environments: tuple[Environment, ...]) -> tuple[Environment, ...]:
        return tuple(map(complete, environments))

    @cache  # Routes share their conversions, and must go on doing so.
    def complete_step(step: Conversion) -> Conversion:
        return replace(step, environment=step.environment and complete(step.environment))

    resolved = [
        replace(
            case,
            writers=complete_all(case.writers),
            readers=complete_all(case.readers),
            routes=tuple(tuple(map(complete_step, route)) for route in case.routes),
        )
        for case in cases
    ]
    return replace(matrix, environments=complete_all(matrix.environments), cases=tuple(resolved))


def _frameworks_of(environment: Environment, cases: list[Case]) -> Iterator[str]:
    """List the frameworks of the formats that it is given, for its workers to import."""
    for case in cases:
        own = environment in case.writers or (environment in case.readers and not case.routes)
        converted = [route[-1].to for route in case.routes if environment in case.readers]
        for name in (*(case.formats if own else ()), *converted):
            yield from filter(None, [name in FORMATS and FORMATS[name].framework])


def _with_suites(environment: Environment, cases: list[Case]) -> Environment:
    names = {
        case.suite.name
        for case in cases
        if case.suite and any(e.lock_name == environment.lock_name for e in _given_raw_inputs(case))
    }
    needs = (package for name in sorted(names) for package in SUITES[name].needs)
    return replace(with_companions(environment, needs), suites=tuple(sorted(names)))


def _with_compiler(environment: Environment) -> Environment:
    wanted = (spec for name in environment.declared for spec in framework(name).compiler)
    added = [spec for spec in wanted if spec not in environment.declared]
    return replace(environment, conda=tuple(dict.fromkeys([*environment.conda, *added])))


def _given_raw_inputs(case: Case) -> list[Environment]:
    """List the environments that decode the inputs. A converted model gets arrays."""
    converters = [route[0].environment for route in case.routes]
    return [*case.writers, *filter(None, converters or case.readers)]


def _with_model(case: Case, identify: Callable[[Source, Code], Model]) -> Case:
    if case.source is None:
        return case
    if case.skip:  # Its file may be out of reach.
        model = Model(next(iter(case.formats), CUSTOM), Path())
        return replace(case, model=model, formats=(model.format,))
    with case.source.reading():
        model = identify(case.source, case.code)
        accepted = FORMATS[model.format].options if model.format in FORMATS else ()
        for key in case.options.keys() & OPTIONS.keys():
            if all(option.name != key for option in accepted):
                raise UnreadableError(
                    f"`{key}` means nothing to a model in the format {model.format}."
                )
    locating = {option.name for option in accepted if option.locates}
    options = {key: value for key, value in case.options.items() if key not in locating}
    return replace(case, model=model, formats=(model.format,), options=options)


def _identify(case: Case, progress: Progress, source: Source, code: Code) -> Model:
    named = next(iter(case.formats), None)
    if code.recipe != case.code.recipe and named in (None, CUSTOM):  # That of a commit.
        named = CUSTOM if code.recipe and "load" in definitions(code.recipe) else None
    has_skeleton = any("skeleton" in definitions(path) for path in code.scripts if path.is_file())
    model = recognise(fetch(source, progress), named, case.options, has_skeleton)
    entry = FORMATS.get(model.format)
    if entry and entry.weights and not (code.recipe or code.modules):
        raise UnreadableError(f"{display_path(model.path)} holds only weights. {_SKELETON}")
    for file in (model.path, *model.beside):
        refuse_pointers(file)
    return model


def _with_served(case: Case, checkout: Callable[[Commit], Checkout], progress: Progress) -> Case:
    """With its model, and with what each commit that it runs at has in the working tree's place."""
    given = case

    def identify(source: Source, code: Code) -> Model:
        return with_bases(_identify(given, progress, source, code), given.options, progress)

    case = _with_model(case, identify)
    converters = (step.environment for route in case.routes for step in route)
    environments = filter(None, (*case.writers, *case.readers, *converters))
    commits = {environment.commit for environment in environments if environment.commit}
    if case.skip or not commits:
        return case
    with Source(Path(), case.location).reading():
        return replace(case, served={c: find_served(case, checkout(c), identify) for c in commits})


def _as_far_as_at_hand(case: Case, progress: Progress) -> Case:
    """Its cells are planned if that takes no download, so that waivers are still checked."""
    origin = case.source and case.source.origin
    with suppress(CrossloadError, OSError):
        is_local = isinstance(origin, Path) and not (origin.is_file() and is_archive(origin))
        if is_local or case.skip:
            return _with_model(case, partial(_identify, case, progress))
    return case


def _has_table(case: Case, progress: Progress, is_wanted: bool) -> bool:
    files = {name: one.source for name, one in case.inputs.items() if isinstance(one, InputFile)}
    if "serve" in case.options:  # It reads them itself.
        return False
    if is_wanted:
        paths = {}
        for name, source in files.items():
            with source.reading():
                paths[name] = fetch(source, progress)
                refuse_unusable(paths[name])
        return "" in paths and _is_table(paths[""], case)
    if "" not in files:
        return False
    origin = files[""].origin
    name = urlsplit(origin.url).path if isinstance(origin, Download) else origin.name
    by_name = kind_by_name(files[""].inner or name)
    if not (by_name and isinstance(origin, Download)):
        with suppress(CrossloadError, OSError):
            return _is_table(fetch(files[""], progress), case)
    return bool(by_name and by_name.is_table)


def _is_table(path: Path, case: Case) -> bool:
    given = case.inputs[""]
    assert isinstance(given, InputFile)
    origin = case.source and case.source.origin
    if isinstance(origin, Download) and not case.code.recipe:
        # Its format is known only once it is selected, and a lock must not depend on that.
        return kind_of(path).is_table and not (is_hub_url(origin.url) and is_lines(path, given))
    return kind_of(path).is_table and read_as_lines(path, given, case) is not TakesText.ALWAYS
