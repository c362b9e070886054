"""The files in the reports folder."""

from pathlib import Path

from crossload.core.results import Report
from crossload.reports import html, json, junit, markdown
from crossload.util.folders import write_text_atomically

_SINGLE = {
    "results.json": json.render,
    "junit.xml": junit.render,
    "summary.md": markdown.render,
    "details.json": json.render_details,
}


def write(report: Report, folder: Path) -> None:
    for name, render in _SINGLE.items():
        write_text_atomically(folder / name, render(report))
    for name, content in html.render(report):
        write_text_atomically(folder / name, content)


def forget(folder: Path) -> None:
    """If a run fails early, CI must not take the last run's reports for its own."""
    for pattern in (*_SINGLE, *html.FILES):
        for path in folder.glob(pattern):
            path.unlink(missing_ok=True)
