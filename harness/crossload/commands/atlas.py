"""`crossload atlas`: a page of what breaks, from the results of any runs."""

from argparse import Namespace
from pathlib import Path

from crossload.reports.atlas.changes import render_changes
from crossload.reports.atlas.frameworks import read_frameworks
from crossload.reports.atlas.page import count_run, render_page
from crossload.reports.html import INDEX
from crossload.util.errors import Exit, UsageError
from crossload.util.folders import display_path, write_text_atomically
from crossload.util.printable import count_of


def main(arguments: Namespace) -> Exit:
    """It judges nothing, so breaks do not make it fail."""
    if (arguments.output / "results.json").exists():
        raise UsageError(
            f"{display_path(arguments.output)} holds a run's reports, and has their {INDEX}. "
            "Give -o another folder."
        )
    frameworks = read_frameworks(arguments.results)
    page = _write(arguments.output / INDEX, render_page(frameworks))
    print(f"The atlas of {count_of(count_run(frameworks), 'cell')} that ran is {page}.")
    if arguments.markdown:
        listed = _write(arguments.markdown, render_changes(frameworks))
        print(f"Its silent changes are listed in {listed}.")
    return Exit.OK


def _write(path: Path, content: str) -> str:
    try:
        write_text_atomically(path, content)
    except OSError as error:
        raise UsageError(f"{display_path(path)} cannot be written: {error.strerror}.") from error
    return display_path(path)
