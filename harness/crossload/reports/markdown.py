"""summary.md, for a pull request.

More people see it than may see the inputs, so it quotes no value of theirs.
"""

from crossload.core.results import Report
from crossload.reports.summary import gate, versions


def render(report: Report) -> str:
    return gate.render(report) if gate.is_gate(report) else versions.render(report)
