"""The files in the reports folder."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from pathlib import Path

from crossload.core.results import Report
from crossload.reports import html, json, junit, markdown
from crossload.util.folders import write_text_atomically

_JUNIT = "junit.xml"
_QUICK = {
    "results.json": json.render,
    "summary.md": markdown.render,
    "details.json": json.render_details,
}
# From this many cells, the slow files are worth a process of their own.
_MANY_CELLS = 2000


def write(report: Report, folder: Path, meanwhile: Callable[[], object] = lambda: None) -> None:
    child = None
    # A fork would inherit the locks that another thread holds.
    if len(report.results) >= _MANY_CELLS and threading.active_count() == 1:
        child = multiprocessing.get_context("fork").Process(target=_try_slow, args=[report, folder])
        child.start()
    else:
        _write_slow(report, folder)
    try:
        for name, render in _QUICK.items():
            write_text_atomically(folder / name, render(report))
        meanwhile()
    finally:
        if child:
            child.join()
    if child and child.exitcode:
        _write_slow(report, folder)  # So that its error is raised here.


def forget(folder: Path) -> None:
    """If a run fails early, CI must not take the last run's reports for its own."""
    for pattern in (_JUNIT, *_QUICK, *html.FILES):
        for path in folder.glob(pattern):
            path.unlink(missing_ok=True)


def _write_slow(report: Report, folder: Path) -> None:
    write_text_atomically(folder / _JUNIT, junit.render(report))
    for name, content in html.render(report):
        write_text_atomically(folder / name, content)


def _try_slow(report: Report, folder: Path) -> None:
    try:
        _write_slow(report, folder)
    except BaseException:
        os._exit(1)
