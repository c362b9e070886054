"""Import this in a noxfile for the sessions `matrix`, `build`, `write`, `convert` and `read`.

They work on the matrix.yaml beside the noxfile, and pass on whatever follows `--`.
"""

import logging
import re
from dataclasses import replace
from pathlib import Path

import nox

from crossload import cli, config
from crossload.config.listed import UnresolvedError
from crossload.planning.plan import plan
from crossload.util.errors import CrossloadError

__all__ = ["call", "matrix"]


@nox.session(venv_backend="none")
def matrix(session: nox.Session) -> None:
    """Build, write, read and report the whole matrix."""
    call(session, "run")


def call(session: nox.Session, *arguments: str) -> None:
    """Run crossload with these arguments and the session's own. If it fails, so does that."""
    # nox shows every library's debug records, which can hold whole URLs.
    root = logging.getLogger()
    level = root.level
    root.setLevel(logging.WARNING)
    try:
        status = cli.main([*arguments, *session.posargs])
    finally:
        root.setLevel(level)
    if status:
        session.error(f"crossload exited with status {status}")


def _session_id(name: str) -> str:
    # nox reads an id as Python, and would take torch-2.1 and torch-2.10 for the same.
    return re.sub(r"(?<![\d.])(\d+\.\d+)(?![\d.])", r"\1.0", name)


def _add_stage(stage: str, summary: str, flags: dict[str, str]) -> None:
    """A session for each environment. `flags` has the flag that selects it."""

    def run(session: nox.Session, environment: str) -> None:
        call(session, stage, flags[environment], environment)

    run.__doc__ = summary
    each = nox.parametrize("environment", [nox.param(name, id=_session_id(name)) for name in flags])
    nox.session(name=stage, venv_backend="none", default=False)(each(run))


def _add_whole_stage(stage: str) -> None:
    """Until `{last: N}` is locked, the environments have no names to make sessions of."""

    def run(session: nox.Session) -> None:
        """This stage, in every environment."""
        call(session, stage)

    nox.session(name=stage, venv_backend="none", default=False)(run)


def _add_stages() -> None:
    try:
        loaded = config.load(Path("matrix.yaml"))
        # A model's format is left open, as finding it could mean a download for `nox --list`.
        recipes = tuple(case for case in loaded.cases if not case.source)
        cells = plan(replace(loaded, cases=recipes, known=()))
    except UnresolvedError:
        for stage in ("build", "write", "convert", "read"):
            _add_whole_stage(stage)
        return
    except CrossloadError:
        return  # `nox -s matrix` reports it. The noxfile's other sessions must still work.
    writers = {cell.writer.name: "--writer" for cell in cells}
    readers = {cell.reader.name: "--reader" for cell in cells}
    for case in (case for case in loaded.cases if case.source or case.stored):
        writers |= {environment.name: "--writer" for environment in case.writers}
        readers |= {environment.name: "--reader" for environment in (*case.writers, *case.readers)}
    converters: dict[str, str] = {}
    for case, route in [(c, route) for c in loaded.cases for route in c.routes]:
        places = [*(() if route[0].environment else case.writers), *(c.environment for c in route)]
        converters |= {environment.name: "--converter" for environment in places if environment}
    _add_stage("build", "Build one environment.", converters | writers | readers)
    if converters:
        _add_stage("convert", "Convert in one environment.", converters)
    _add_stage("write", "Train and save in one environment.", writers)
    _add_stage("read", "Load, infer and compare in one environment.", readers)


_add_stages()
