"""`pytest --crossload matrix.yaml`. Every run of pytest loads this, so it imports nothing more."""

from collections.abc import Generator
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("crossload").addoption
    add("--crossload", action="append", metavar="MATRIX", help="make each of its cells a test")
    add("--crossload-runtime", choices=["auto", "docker", "local"], help="as crossload's --runtime")
    add("--crossload-jobs", type=int, metavar="N", help="as crossload's --jobs")
    add("--crossload-locked", action="store_true", help="as crossload's --locked")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, object, None]:
    outcome = yield
    if isinstance(collector, pytest.Session) and (names := collector.config.getoption("crossload")):
        from crossload.api.pytest_cells import MatrixFile

        folder: Path = collector.config.invocation_params.dir
        for path in dict.fromkeys(folder / name for name in names):
            file = MatrixFile.from_parent(collector, path=path)
            outcome.get_result().result.append(file)  # type: ignore[attr-defined]
