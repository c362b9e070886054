"""Reports of a suite of any size, that no model was run for."""

from dataclasses import replace

from crossload import config
from crossload.core.results import Report, Result
from crossload.core.suites import SuiteChoice
from crossload.core.verdicts import Verdict
from crossload.planning.members import Listed, expand_suite
from crossload.planning.plan import plan
from reported import MARKUP
from support import Project

RERUN = ["crossload", "run", "-f", "my matrix.yaml", "--cell"]
SPECIAL = ["Abstract", "Drifts", "Drifts-fast", "Flat", "Unsteady", "Young"]


def suite_report(folder, plain, releases=("1.8", "1.9", "1.10"), suite="toys", settings=""):
    """Of the members Toy0, Toy1 and so on, every fourth does not load in a later last release."""
    project = Project(folder)
    project.write("net.py", "")
    text = f"environments: {{numpy: {{versions: {list(releases)}}}}}\n"
    text += f"cases: {{all: {{recipe: net.py, writers: numpy, readers: numpy, {settings}}}}}\n"
    matrix = config.load(project.write("matrix.yaml", text))
    case = replace(matrix.cases[0], suite=SuiteChoice(suite))
    names = [*SPECIAL, *(f"Toy{number}" for number in range(plain))]
    listings = {
        writer: [_listed(name) for name in names if name != "Young" or writer != case.writers[0]]
        for writer in case.writers
    }
    cells = plan(replace(matrix, cases=tuple(expand_suite(case, listings))))
    return Report([_result(cell, f"numpy-{releases[-1]}") for cell in cells], [], RERUN)


def _listed(name):
    left_out = "it is a base class" if name == "Abstract" else None
    return Listed(name, name.partition("-")[0], None, left_out, None)


def _result(cell, last):
    name, writer = cell.case.member.name, cell.writer.name
    if cell.skip:
        return Result(cell, Verdict.SKIPPED, cell.skip)
    if name == "Unsteady":
        said = f"set aside, as it is not repeatable in {writer}: output: 3 of 4 values"
        return Result(cell, Verdict.SKIPPED, said, control=Verdict.MISMATCH, is_set_aside=True)
    sound = Result(cell, Verdict.MATCH, control=Verdict.MATCH, seconds=0.02, max_abs=0.0)
    if name == "Flat":
        return replace(sound, weak=True, message="weak: its output is constant")
    if writer == last or cell.reader.name != last:
        return sound
    if name.startswith("Drifts"):
        said = f"transform, float64 (4,): 3 of 4 values out of tolerance\n{MARKUP}"
        changes = {"message": said, "max_abs": 0.25, "differences": {"transform": said}}
        return replace(sound, verdict=Verdict.MISMATCH, **changes)
    if name.startswith("Toy") and int(name[3:]) % 4 == 0:
        said = f"load raised AttributeError: toys.{name} has no attribute 'bounds'"
        return replace(sound, verdict=Verdict.LOAD_ERROR, message=said, log=f"{said}\n" * 20)
    return sound
