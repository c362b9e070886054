"""Completes a matrix with what only its files can say: each model's format, and what it takes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from crossload.config.environments import with_companions
from crossload.environments.catalogue import FORMATS, framework
from crossload.errors import UnreadableError
from crossload.matrix import CUSTOM, Case, Conversion, Environment, Matrix
from crossload.progress import Progress
from crossload.sources.fetch import fetch, refuse_pointers
from crossload.sources.models.recognise import recognise
from crossload.sources.values import InputFile, Model


def resolve(matrix: Matrix, progress: Progress) -> Matrix:
    cases = [_with_model(case, progress) for case in matrix.cases]
    # A table reaches a model as a data frame.
    fed_tables = {e.lock_name for c in cases if _has_table(c, progress) for e in _fed(c)}
    compiling = {e.lock_name for c in cases if c.scenarios for e in (*c.writers, *c.readers)}

    @cache
    def completed(environment: Environment) -> Environment:
        if environment.lock_name in fed_tables:
            environment = with_companions(environment, ["pandas"])
        if environment.exists:
            return with_companions(environment, _frameworks_of(environment, cases))
        return _with_compiler(environment) if environment.lock_name in compiling else environment

    def updated(environments: tuple[Environment, ...]) -> tuple[Environment, ...]:
        return tuple(map(completed, environments))

    @cache  # Routes share their conversions, and must go on doing so.
    def moved(step: Conversion) -> Conversion:
        return replace(step, environment=step.environment and completed(step.environment))

    resolved = [
        replace(
            case,
            writers=updated(case.writers),
            readers=updated(case.readers),
            routes=tuple(tuple(map(moved, route)) for route in case.routes),
        )
        for case in cases
    ]
    return replace(matrix, environments=updated(matrix.environments), cases=tuple(resolved))


def _frameworks_of(environment: Environment, cases: list[Case]) -> Iterator[str]:
    """Those of the formats that it is given. Its workers import the ones that it has."""
    for case in cases:
        own = environment in case.writers or (environment in case.readers and not case.routes)
        converted = [route[-1].to for route in case.routes if environment in case.readers]
        for name in (*(case.formats if own else ()), *converted):
            yield from filter(None, [name in FORMATS and FORMATS[name].framework])


def _with_compiler(environment: Environment) -> Environment:
    wanted = (spec for name in environment.declared for spec in framework(name).compiler)
    added = [spec for spec in wanted if spec not in environment.declared]
    return replace(environment, conda=tuple(dict.fromkeys([*environment.conda, *added])))


def _fed(case: Case) -> list[Environment]:
    """Those that are given the inputs as they are. A converted model gets them as arrays."""
    converters = [route[0].environment for route in case.routes]
    return [*case.writers, *filter(None, converters or case.readers)]


def _with_model(case: Case, progress: Progress) -> Case:
    if case.source is None:
        return case
    if case.skip:  # Its file may be out of reach.
        model = Model(next(iter(case.formats), CUSTOM), Path())
        return replace(case, model=model, formats=(model.format,))
    with case.source.reading():
        options = dict(case.options)
        epoch = options.pop("epoch", None)
        path = fetch(case.source, progress)
        model = recognise(
            path, next(iter(case.formats), None), int(str(epoch)) if epoch is not None else None
        )
        for file in (model.path, *model.beside):
            refuse_pointers(file)
        entry = FORMATS.get(model.format)
        for key in case.options:
            if key not in ("outputs", "cast") and (
                model.format == CUSTOM or (entry and key not in entry.options)
            ):
                raise UnreadableError(
                    f"`{key}` means nothing to a model in the format {model.format}."
                )
    return replace(case, model=model, formats=(model.format,), options=options)


def _has_table(case: Case, progress: Progress) -> bool:
    if not isinstance(given := case.inputs.get(""), InputFile):
        return False
    from crossload.sources.inputs import is_table  # Slow to import.

    with given.source.reading():
        return is_table(fetch(given.source, progress))
