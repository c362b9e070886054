"""Reported breaks, saved as their teams had them, get their true verdicts with no recipe."""

import json
import shutil
import subprocess

import pytest

from support import SHARED, run_plainly

CASES = sorted(SHARED.glob("services/*/case.json"))
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason="../shared/services is absent"))
# Words of the change that is named, and of the setting that is verified.
CAUSES = {
    "hf-default-dtype-v5": ("the dtype that it was saved in", "dtype=torch.float32"),
    "hf-decode-cleanup": ("spaces in front of punctuation", ""),
    "pandas3-chained-fillna": ("pandas 3.0", ""),
}
# This one breaks only through a call of the service's own.
SERVICE = """\
    import numpy as np
    import xgboost

    def predict(model_path, inputs_path):
        model = xgboost.XGBClassifier()
        model.load_model(model_path)
        model.set_params(n_jobs=1)
        return model.predict_proba(np.load(inputs_path))
    """


def copy_case(project, path):
    ignored = shutil.ignore_patterns("recipe.py", "serve.py")
    shutil.copytree(path.parent, project.root, dirs_exist_ok=True, ignore=ignored)
    subprocess.run(["chmod", "-R", "u+w", project.root], check=True)
    return json.loads(path.read_bytes())


@pytest.mark.parametrize("path", CASES or [ABSENT], ids=lambda path: path and path.parent.name)
def test_verdicts(large_project, path):
    project = large_project()
    case = copy_case(project, path)
    if not (project.root / case["model"]).exists():
        run_plainly(project, "make.py", [*case["from"].split(), "setuptools<81"])
    if path.parent.name == "xgboost-ubj-set-params":
        project.write("scoring.py", SERVICE)
        case["args"] += ["--serve", "scoring:predict"]
    run = project("check", case["model"], "--from", case["from"], "--to", case["to"], *case["args"])
    assert (run.status, run.moved["verdict"], run.moved["control"]) == (1, case["truth"], "match")
    if path.parent.name in CAUSES:
        change, setting = CAUSES[path.parent.name]
        assert change in run.moved["cause"]["change"]
        assert setting in (run.moved["cause"]["setting"] or "")


@pytest.mark.skipif(not CASES, reason="../shared/services is absent")
def test_one_change_moves_nothing_else_so_only_pandas_breaks_prophet(large_project):
    """Resolved anew, a later cmdstanpy comes too, with which Prophet does not even load."""
    project = large_project()
    case = copy_case(project, SHARED / "services/prophet-pandas3-resolution/case.json")
    changes = "--to", "pandas==3.0.1", "--to", "numpy==2.3.5"
    run = project("check", case["model"], "--from", case["from"], *changes, *case["args"])
    cells = {cell["reader"]: cell for cell in run.cells.values()}
    pandas, numpy = cells["pandas-3.0.1"], cells["numpy-2.3.5"]
    assert (pandas["verdict"], list(pandas["scope"]["changed"])) == (case["truth"], ["pandas"])
    assert "duplicate labels" in pandas["message"]
    assert (numpy["verdict"], list(numpy["scope"]["changed"])) == ("match", ["numpy"])


@pytest.mark.skipif(not CASES, reason="../shared/services is absent")
def test_explain_looks_into_a_model_that_generates(large_project):
    project = large_project()
    case = copy_case(project, SHARED / "services/hf-tokenizer-pretokenizer-v5/case.json")
    run = project("check", "model", "--from", case["from"], "--to", case["to"], *case["args"])
    found = json.loads(project("explain", run.moved["id"], "--json").stdout)
    assert (found["first_divergence"], found["deterministic"]) == ("model.embed_tokens", True)


@pytest.mark.skipif(not CASES, reason="../shared/services is absent")
def test_a_tokenizer_alone_shows_the_first_token_that_differs(large_project):
    project = large_project()
    case = copy_case(project, SHARED / "services/hf-tokenizer-pretokenizer-v5/case.json")
    specs = "--from", case["from"].split()[0], "--to", case["to"].split()[0]
    cell = project("check", "tokenizer", *specs, *case["args"]).moved
    assert (cell["format"], cell["verdict"]) == ("tokenizer", "mismatch")
    assert "is the first to differ" in cell["differences"]["tokens"]
