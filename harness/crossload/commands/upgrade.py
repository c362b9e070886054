"""`crossload upgrade`: the newest versions at which every model matches, and what holds them."""

import json
from argparse import Namespace

from crossload.commands.options import project_options, run_options
from crossload.commands.upgrade_files import CONSTRAINTS, prepare_command, write_constraints
from crossload.commands.upgrade_report import UpgradeReport
from crossload.diagnosis.held_readers import save_readers
from crossload.diagnosis.trial_runner import TrialRunner
from crossload.diagnosis.upgrade import find_upgrade
from crossload.project.project import load_project
from crossload.util.errors import Exit
from crossload.util.folders import display_path, remove, write_text_atomically
from crossload.util.printable import printable


def main(arguments: Namespace) -> Exit:
    options = project_options(arguments)
    runner = TrialRunner(load_project(options), run_options(arguments))
    folder = options.artifacts_folder / "upgrade"
    # An earlier answer must not outlive a run that finds none.
    remove(folder)
    found = find_upgrade(runner)
    write_constraints(found, folder)
    save_readers(options.artifacts_folder, {held.reader: held.lifted for held in found.held})
    command = prepare_command(found, folder)
    report = UpgradeReport(found, command, display_path(folder / CONSTRAINTS), runner.flags())
    write_text_atomically(folder / "summary.md", "\n".join(report.as_markdown()) + "\n")
    if arguments.json:
        print(json.dumps(report.as_json(), indent=1))
    else:
        print(printable("\n".join(report.for_terminal())))
    return Exit.OK if found.is_verified else Exit.NO_ANSWER
