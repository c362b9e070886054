"""`crossload migrate` on the reported models that fail to load.

Each file that it hands over is served by a plain script in the reader, and must give what the
original gives to a plain script in the writer. Each pin is tried in the same way.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import yaml

from crossload.environments.lock import Lock
from support import SHARED, run_plainly

pytestmark = pytest.mark.skipif(not (SHARED / "breaks").is_dir(), reason="../shared is absent")
LEAVES = SHARED / "data" / "leaves"
NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?")
KERAS_2, KERAS_3 = "tf-2.15.1", "tf-2.18.0-keras-3.8.0"
AS_BEFORE = "y = recipe.infer(recipe.load(os.path.dirname(path)), x)"
LOAD_KERAS = "import tensorflow as tf; y = recipe.infer(tf.keras.models.load_model(path), x)"
REPAIRED = "no longer has, and save it as keras"


class File(NamedTuple):
    # Words of the last step.
    route: str
    # For a recipe: sets `y` from `path` and `x`. For a service: what to replace in its script.
    script: str = AS_BEFORE
    needs: tuple = ()


# By the case, its writer and its reader: the file that it gets, or else what it is told to pin.
RECIPES = {
    "numpy2-pickle-rollback sklearn-1.5.2-numpy-2.0.2 sklearn-1.5.2-numpy-1.24.4": File(
        "numpy 1's names"
    ),
    "ort-ir-version-rollback ort-1.20.1 ort-1.14.1": File("lower its IR version"),
    "sklearn-tree-node-dtype sklearn-1.2.2 sklearn-1.3.0": File(
        "convert it to onnx",
        "import onnxruntime as ort\n"
        "y = {'y': ort.InferenceSession(path).run(None, {'input': x['x']})[0][:, 0]}",
        ("onnxruntime",),
    ),
    "xgboost-binary-format-removed xgboost-1.7.6 xgboost-3.1.1": File(
        "save it as xgboost-json",
        "import xgboost; y = recipe.infer(xgboost.Booster(model_file=path), x)",
    ),
    "cloudpickle-lambda-python-version sklearn-1.5.2-py3.10 sklearn-1.5.2-py3.11": {
        "python": "3.10"
    },
    "torch-weights-only-default torch-2.5.1 torch-2.6.0": File(
        "save it as torchscript", "import torch; y = recipe.infer(torch.jit.load(path), x)"
    ),
    f"keras-h5-batch-shape-rollback {KERAS_3} {KERAS_2}": File(REPAIRED, LOAD_KERAS),
    f"keras-h5-lstm-time-major {KERAS_2} {KERAS_3}": File(REPAIRED, LOAD_KERAS),
    f"keras-h5-mse-string {KERAS_2} {KERAS_3}": File("save it as keras", LOAD_KERAS),
    f"keras-savedmodel-directory {KERAS_2} {KERAS_3}": File("save it as keras", LOAD_KERAS),
    # It loads, and gives other numbers.
    "xgboost-base-score-rollback xgboost-3.1.1 xgboost-3.0.5": File("base_score as one number"),
}
SERVICES = {
    "keras-gru-time-major": File(REPAIRED, '"model.h5"'),
    "peft-config-rollback": File("drop the keys", '"adapter"'),
    "mlflow-pythonmodel-290": {"mlflow": "2.8.1"},
    # These load, and give other numbers.
    "hf-default-dtype-v5": File("write float32", '"model"'),
    "hf-tokenizer-pretokenizer-v5": File("PreTrainedTokenizerFast", '"model"'),
}
SERVE = """\
import json, os
import recipe
path, x = {path!r}, recipe.inputs()
{script}
print(json.dumps({{name: values.tolist() for name, values in y.items()}}))
"""


def migrate(project, cell, wanted):
    run = project("migrate", cell, "--json")
    found = json.loads(run.stdout)
    if isinstance(wanted, File):
        assert run.status == 0, found
        assert wanted.route in found["steps"][-1]
        assert (found["unverified"], tuple(found["needs"])) == ([], wanted.needs)
    else:
        assert (run.status, found["path"]) == (1, None)
        assert found["pin"].items() >= wanted.items(), found
        assert "retrain it" in found["advice"][-1]
    return found


def serve_recipe(project, stanza, path, script=AS_BEFORE):
    project.write("plain.py", SERVE.format(path=str(path), script=script))
    return json.loads(run_plainly(project, "plain.py", stanza).splitlines()[-1])


@pytest.mark.parametrize("row", RECIPES, ids=lambda row: row.split()[0])
def test_a_recipes_model(large_project, row):
    name, writer, reader = row.split()
    wanted, project = RECIPES[row], large_project()
    stanzas = yaml.safe_load((SHARED / "breaks" / name / "truth.yaml").read_bytes())["environments"]
    shutil.copyfile(SHARED / "breaks" / name / "recipe.py", project.root / "recipe.py")
    case = {"recipe": "recipe.py", "writers": writer, "readers": reader}
    matrix = {"environments": {key: stanzas[key] for key in (writer, reader)}, "cases": {"a": case}}
    project.write("matrix.yaml", json.dumps(matrix))
    found = migrate(project, f"a/custom/{writer}/{reader}", wanted)

    original = next(project.root.glob(f"artifacts/models/a/custom/{writer}/*/model/*"))
    before = serve_recipe(project, stanzas[writer], original)
    if isinstance(wanted, File):
        added = [f"{package}=={version}" for package, version in found["needs"].items()]
        stanza = stanzas[reader] | {"packages": [*stanzas[reader]["packages"], *added]}
        after = serve_recipe(project, stanza, found["path"], wanted.script)
    else:
        after = serve_recipe(project, stanzas[reader] | wanted, original)
    assert after.keys() == before.keys()
    for output, values in before.items():
        np.testing.assert_allclose(after[output], values, rtol=1e-5, atol=1e-5)


def serve(project, lock):
    """Run the team's own script, in the very environment that crossload had."""
    digest = Lock.load(lock).digest[:16]
    python = Path(project.variables["CROSSLOAD_CACHE"], "environments", digest, "bin", "python")
    return subprocess.run(
        [python, "serve.py"], cwd=project.root, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def assert_says_the_same(after, before):
    assert NUMBER.sub("", after) == NUMBER.sub("", before)
    numbers = [list(map(float, NUMBER.findall(said))) for said in (after, before)]
    assert numbers[0]
    np.testing.assert_allclose(*numbers, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", SERVICES)
def test_a_teams_own_model(large_project, name):
    wanted, project = SERVICES[name], large_project()
    shutil.copytree(SHARED / "services" / name, project.root, dirs_exist_ok=True)
    subprocess.run(["chmod", "-R", "u+w", project.root], check=True)
    case = json.loads((project.root / "case.json").read_bytes())
    if not (project.root / case["model"]).exists():
        run_plainly(project, "make.py", [*case["from"].split(), "setuptools<81"])
    run = project("check", case["model"], "--from", case["from"], "--to", case["to"], *case["args"])
    cell = run.moved["id"]
    found = migrate(project, cell, wanted)

    writer, reader = (
        next(project.root.glob(f"artifacts/checks/**/{side}.*.lock"))
        for side in cell.split("/")[-2:]
    )
    before = serve(project, writer)
    if isinstance(wanted, File):
        script = (project.root / "serve.py").read_text()
        assert wanted.script in script
        project.write("serve.py", script.replace(wanted.script, repr(found["path"])))
        after = serve(project, reader)
    else:
        pins = [f"{package}=={version}" for package, version in found["pin"].items()]
        after = run_plainly(project, "serve.py", [*pins, "setuptools<81"])
    assert_says_the_same(after, before)


def test_the_table_has_every_case_that_fails_to_load_and_a_file_for_two_thirds():
    failing = {
        path.parent.name
        for pattern in ("breaks/*/truth.yaml", "services/*/case.json")
        for path in SHARED.glob(pattern)
        if re.search(r'(verdict|"truth"): "?load-error', path.read_text())
    }
    table = {row.split()[0]: wanted for row, wanted in (RECIPES | SERVICES).items()}
    assert failing <= table.keys()
    assert sum(isinstance(table[name], File) for name in failing) >= 2 * len(failing) / 3


def test_migrate_gets_a_booster_from_2018_into_todays_xgboost(large_project):
    project, given = large_project(), ["--inputs", LEAVES / "dermatology_inputs.npy"]
    specs = "--from=xgboost==0.90", "--to=xgboost==3.1.1"
    assert project("check", LEAVES / "xgdermatology.model", *given, *specs).status == 1
    cell = "xgdermatology/xgboost-binary/xgboost-0.90/xgboost-3.1.1"
    found = json.loads(project("migrate", cell, "--json").stdout)
    assert found["steps"] == [
        "in xgboost-3.0.5, load the xgboost-binary model, and save it as xgboost-json"
    ]
    assert project("check", found["path"], *given, "--from=xgboost==3.0.5", specs[1]).status == 0


BOOSTERS = """\
import joblib, lightgbm, numpy as np, xgboost
x = np.random.RandomState(0).normal(size=(200, 4))
y = (x[:, 0] > x[:, 1]).astype(int)
np.save("rows.npy", x[:40])
models = {
    "xgb": xgboost.XGBClassifier(n_estimators=5, use_label_encoder=False).fit(x, y),
    "lgbm": lightgbm.LGBMClassifier(n_estimators=5).fit(x, np.array(["no", "yes"])[y]),
}
for name, model in models.items():
    joblib.dump(model, name + ".joblib")
    np.save(name + ".npy", model.predict_proba(x[:40])[:, 1])
"""
OLD_BOOSTERS = "xgboost==1.6.2 lightgbm==3.3.5 scikit-learn==1.3.2 numpy==1.26.4 scipy==1.11.4"
NEW_BOOSTERS = "xgboost-cpu==3.0.5 lightgbm==4.6.0 scikit-learn==1.5.2 numpy==1.26.4 scipy==1.11.4"


@pytest.mark.parametrize(
    ("name", "usage", "script"),
    [
        (
            "xgb",
            "xgboost.XGBClassifier().load_model",
            "m = xgboost.XGBClassifier(); m.load_model(path); y = m.predict_proba(x)[:, 1]",
        ),
        ("lgbm", "the probability of 'yes'", "y = lightgbm.Booster(model_file=path).predict(x)"),
    ],
    ids=["xgboost", "lightgbm"],
)
def test_a_pickled_classifier_gets_its_frameworks_own_format(large_project, name, usage, script):
    project = large_project()
    project.write("make.py", BOOSTERS)
    run_plainly(project, "make.py", NEW_BOOSTERS.split())
    specs = "--from", NEW_BOOSTERS, "--to", OLD_BOOSTERS
    cell = project("check", f"{name}.joblib", "--inputs", "rows.npy", *specs).moved["id"]
    found = migrate(project, cell, File("save it as"))
    assert (len(found["tried"]), usage in found["usage"]) == (1, True)
    assert found["verified"].keys() == {"labels", "probabilities"}
    start = (
        f"import lightgbm, numpy as np, xgboost\npath, x = {found['path']!r}, np.load('rows.npy')"
    )
    project.write("plain.py", f"{start}\n{script}\nnp.save('after.npy', y)")
    run_plainly(project, "plain.py", OLD_BOOSTERS.split())
    np.testing.assert_allclose(*(np.load(project.root / f"{n}.npy") for n in ("after", name)), 1e-5)


CHURN = """\
import joblib, numpy as np, pandas as pd
from sklearn import compose, linear_model, pipeline, preprocessing
random = np.random.RandomState(0)
rows = pd.DataFrame({"plan": random.choice(["free", "pro"], 60), "visits": random.poisson(5, 60)})
rows["spend"] = random.normal(size=60).round(2)
left = np.where(rows.spend + (rows.plan == "pro") > 0.5, "stays", "leaves")
plans = preprocessing.OneHotEncoder(), ["plan"]
columns = compose.make_column_transformer(plans, remainder="passthrough")
model = pipeline.make_pipeline(columns, linear_model.LogisticRegression()).fit(rows, left)
joblib.dump(model, "churn.joblib")
rows.to_csv("rows.csv", index=False)
np.save("before.npy", model.predict_proba(rows))
"""
SERVE_CHURN = """\
import numpy as np, onnxruntime, pandas as pd
rows = pd.read_csv("rows.csv").astype({{"visits": "float32", "spend": "float32"}})
feed = {{name: rows[[name]].to_numpy() for name in rows}}
np.save("after.npy", onnxruntime.InferenceSession({path!r}).run(None, feed)[1])
"""


def test_a_pipeline_on_a_table_goes_to_onnx_and_into_no_boosters_format(large_project):
    project = large_project()
    old, new = (f"scikit-learn=={v} pandas==2.2.3 numpy==2.2.6" for v in ("1.6.1", "1.7.0"))
    project.write("make.py", CHURN)
    run_plainly(project, "make.py", old.split())
    run = project("check", "churn.joblib", "--inputs", "rows.csv", "--from", old, "--to", new)
    found = migrate(project, run.moved["id"], File("convert it to onnx", needs=("onnxruntime",)))
    assert [tried["steps"][-1].split()[-1] for tried in found["tried"]] == ["pickle", "onnx"]
    project.write("plain.py", SERVE_CHURN.format(path=found["path"]))
    runtime = f"onnxruntime=={found['needs']['onnxruntime']}"
    run_plainly(project, "plain.py", [*new.split(), runtime])
    after, before = (np.load(project.root / f"{name}.npy") for name in ("after", "before"))
    np.testing.assert_allclose(after, before, atol=1e-5)
