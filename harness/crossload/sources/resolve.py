"""Completes a matrix with what only its files can say: each model's format, and what it takes."""

from dataclasses import replace

from crossload.config.environments import with_companions
from crossload.environments.catalogue import FORMATS
from crossload.errors import UnreadableError
from crossload.matrix import CUSTOM, Case, Environment, Matrix
from crossload.progress import Progress
from crossload.sources.fetch import fetch, refuse_pointers
from crossload.sources.models.recognise import recognise
from crossload.sources.values import InputFile


def resolve(matrix: Matrix, progress: Progress) -> Matrix:
    cases = [_with_model(case, progress) for case in matrix.cases]
    # A table reaches a model as a data frame.
    fed_tables = {e for c in cases if _has_table(c, progress) for e in (*c.writers, *c.readers)}
    changed = {e: with_companions(e, ["pandas"]) for e in fed_tables}

    def updated(environments: tuple[Environment, ...]) -> tuple[Environment, ...]:
        return tuple(changed.get(environment, environment) for environment in environments)

    cases = [replace(c, writers=updated(c.writers), readers=updated(c.readers)) for c in cases]
    return replace(matrix, environments=updated(matrix.environments), cases=tuple(cases))


def _with_model(case: Case, progress: Progress) -> Case:
    if case.source is None:
        return case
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
            if key != "outputs" and (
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
