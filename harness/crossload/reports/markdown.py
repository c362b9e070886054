"""summary.md, for a pull request.

More people see it than may see the inputs, so it quotes no value of theirs.
"""

from crossload.core.results import Report
from crossload.reports import suites
from crossload.reports.summary import gate, versions


def render(report: Report) -> str:
    ordinary, runs = suites.split(report.results)
    if not runs and gate.is_gate(report):
        return gate.render(report)
    return versions.render(report, ordinary, runs)
