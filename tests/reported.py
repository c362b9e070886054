"""Reports of any size, with every kind of cell in them, that no model was run for."""

from crossload import config
from crossload.core.results import Report, Result
from crossload.core.verdicts import Verdict
from crossload.planning.plan import plan
from support import Project

MARKUP = (
    """<script>alert(1)</script></pre><img src=x onerror=alert(2)> <b>&amp; `a` | @all [x](y) "'"""
)
_KINDS = [
    {"verdict": Verdict.MATCH},
    {"verdict": Verdict.MISMATCH, "max_abs": 0.4, "errors": {None: 90, -7: 6, -1: 4}},
    {"verdict": Verdict.LOAD_ERROR},
    {"verdict": Verdict.ENV_ERROR},
    {"verdict": Verdict.MATCH, "weak": True},
]


def report_of(folder, cases, readers, writer="numpy-1.0"):
    project, versions = Project(folder), [f"1.{number}" for number in range(readers)]
    project.write("net.py", "")
    text = f"environments: {{numpy: {{versions: {versions}}}}}\n"
    text += f"defaults: {{recipe: net.py, writers: {writer}, readers: numpy, rollback: true}}\n"
    text += "cases:\n" + "".join(f"  case-{number}: {{}}\n" for number in range(cases))
    results = [
        Result(cell, message=MARKUP, log=f"log {MARKUP}", control=Verdict.MATCH, **_KINDS[n % 5])
        for n, cell in enumerate(plan(config.load(project.write("matrix.yaml", text))))
    ]
    packages = {f"numpy-{version}": {"numpy": version} for version in versions}
    return Report(results, [], ["crossload", "run", "--cell"], [], packages)
