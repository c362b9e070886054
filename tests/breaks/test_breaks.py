"""Real breaks that users reported get the verdicts that were observed without crossload."""

import json

import pytest
import yaml

from support import SHARED

TRUTHS = sorted(SHARED.glob("breaks/*/truth.yaml"))
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason="../shared/breaks is absent"))


@pytest.mark.parametrize("path", TRUTHS or [ABSENT], ids=lambda path: path and path.parent.name)
def test_verdicts(new_project, free_disk, path):
    truth = yaml.safe_load(path.read_bytes())
    names = list(truth["environments"])
    case = {"recipe": str(path.with_name("recipe.py")), "writers": names, "readers": names}
    project = new_project(own_locks=True)
    matrix = {"environments": truth["environments"], "cases": {"a": case}}
    project.write("matrix.yaml", json.dumps(matrix))
    wanted = {f"a/custom/{cell['writer']}/{cell['reader']}": cell for cell in truth["cells"]}
    run = project("run", *(f"--cell={name}" for name in wanted))
    free_disk()
    assert run.verdicts == {name: cell["verdict"] for name, cell in wanted.items()}, run
    for name, cell in wanted.items():
        assert cell.get("error", "") in run.cells[name]["message"]
