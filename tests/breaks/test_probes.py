"""With no inputs, the rows that are made from a tree model find its reported silent break."""

import json
import shutil
import subprocess

import pytest
import yaml

from support import SHARED, run_plainly

pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")
SAVE = "import recipe\nrecipe.save(recipe.build(), '.')\n"


def copy(project, folder):
    shutil.copytree(folder, project.root, dirs_exist_ok=True)
    subprocess.run(["chmod", "-R", "u+w", project.root], check=True)


def assert_found(run):
    cell = run.moved
    assert (cell["verdict"], cell["control"], cell["synthetic"]) == ("mismatch", "match", True), run
    assert cell["coverage"]["reached"] >= 0.95 * cell["coverage"]["of"]


@pytest.mark.parametrize(
    ("name", "model"),
    [("sklearn-tree-proba-counts", "model.pkl"), ("xgboost-base-score-rollback", "model.json")],
)
def test_a_recipes_model(large_project, name, model):
    project = large_project()
    copy(project, SHARED / "breaks" / name)
    truth = yaml.safe_load((project.root / "truth.yaml").read_bytes())
    cell = next(cell for cell in truth["cells"] if cell["verdict"] == "mismatch")
    old, new = (truth["environments"][cell[side]] for side in ("writer", "reader"))
    project.write("make.py", SAVE)
    run_plainly(project, "make.py", old)
    case = {"model": model, "writers": "old", "readers": "new"}
    matrix = {"environments": {"old": old, "new": new}, "cases": {"a": case}}
    project.write("matrix.yaml", json.dumps(matrix))
    assert_found(project("run"))


@pytest.mark.parametrize(
    "name", ["ort-forest-binary-labels", "pandas3-chained-fillna", "xgboost-090-binary-proba"]
)
def test_a_services_model(large_project, name):
    project = large_project()
    copy(project, SHARED / "services" / name)
    case = json.loads((project.root / "case.json").read_bytes())
    at = case["args"].index("--inputs")
    others = case["args"][:at] + case["args"][at + 2 :]
    assert_found(
        project("check", case["model"], "--from", case["from"], "--to", case["to"], *others)
    )
