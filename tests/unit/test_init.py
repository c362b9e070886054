"""What `crossload init` makes of a repository. tests/teams/test_action.py runs the result."""

import pickle
import sys
import types
import zipfile

import joblib
import numpy as np
import pyarrow as pa
import pytest
import sklearn
import yaml
from pyarrow import parquet
from sklearn.linear_model import LinearRegression

from crossload import config
from crossload.cli import main
from crossload.util.pickles import list_globals
from support import git, pickled

ROWS = np.random.RandomState(0).rand(6, 2)
TABLE = "age,tenure\n1,2\n3,4\n"


@pytest.fixture
def repository(project, capsys):
    def init(status=0):
        assert main(["init", str(project.root)]) == status
        project.said = "".join(capsys.readouterr())
        file = project.root / "matrix.yaml"
        if not file.exists():
            return None
        config.load(file)
        return yaml.safe_load(file.read_text("utf-8"))

    def save(name, content=None):
        fitted = LinearRegression().fit(ROWS, ROWS[:, 0])
        project.write(name, "").write_bytes(content or pickle.dumps(fitted))

    project.init, project.save = init, save
    project.write("requirements.txt", "scikit-learn==1.6.1\n")
    return project


def commit(folder, branch="main"):
    for arguments in (["init", "-b", branch], ["add", "."], ["commit", "-m", "Start"]):
        git(folder, *arguments)


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("compress", [0, 3, "xz"])
def test_a_pickle_is_searched_for_the_modules_that_loading_it_imports(
    tmp_path, monkeypatch, protocol, compress
):
    module = types.ModuleType("charts")
    exec("class First: pass\nclass Second: pass", vars(module))
    monkeypatch.setitem(sys.modules, "charts", module)
    content = [module.First(), ROWS, LinearRegression(), module.Second()]
    joblib.dump(content, tmp_path / "m", compress, protocol)
    found = list_globals(tmp_path / "m")
    assert {("charts", "First"), ("sklearn.linear_model._base", "LinearRegression")} <= found
    assert found & {("charts", "Second"), ("", "Second")}


def test_each_model_gets_the_sample_that_is_named_like_it(repository):
    pairs = {
        "models/churn.pkl": "samples/churn.csv",
        "models/churn_eu.pkl": "samples/churn_eu.csv",
        "models/fraud-v2.pkl": "data/fraud_sample.csv",
        "models/prix été/model.pkl": "models/prix été/sample.csv",
        "models/a: #1 [b].pkl": "samples/a: #1 [b].csv",
        "models/no.pkl": None,
    }
    for model, sample in pairs.items():
        repository.save(model)
        repository.write(sample or "data/no_predictions.csv", TABLE)
    cases = repository.init()["cases"]
    assert {case["model"]: case.get("inputs") for case in cases.values()} == pairs
    assert {"no", "prix_ete"} <= cases.keys()


def test_ids_and_targets_are_kept_from_a_model_that_was_fitted_on_an_array(repository):
    for name in ("churn", "price", "stores"):
        repository.save(f"models/{name}.pkl")
    repository.write("samples/churn.csv", "customer_id;age;tenure;churned\n1;1;2;0\n2;3;4;1\n")
    repository.write("samples/stores.csv", "store_id,x,y\n1,1,2\n1,3,4\n")
    table = pa.table({"rooms": [1], "area": [2], "sold_for": [3]})
    parquet.write_table(table, repository.root / "samples/price.parquet")
    repository.write("train.py", 'y = frame["sold_for"]')
    assert [case["inputs"] for case in repository.init()["cases"].values()] == [
        {"path": "samples/churn.csv", "drop": ["customer_id", "churned"]},
        {"path": "samples/price.parquet", "drop": ["sold_for"]},
        "samples/stores.csv",
    ]


def test_a_column_stays_if_the_model_can_reach_it_and_not_if_only_its_training_does(repository):
    script = """\
        KEY = "store_id"
        def look_up(rows): return rows[KEY]
        class Step:
            def transform(self, X): return look_up(X)
        X = frame.drop(columns="price")
        y = frame["price"]
        """
    repository.write("train.py", script)
    repository.save("price.pkl", pickled("__main__", "Step"))
    repository.write("price.csv", "store_id,rooms,price\n1,1,2\n2,3,4\n")
    assert repository.init()["cases"]["price"]["inputs"]["drop"] == ["price"]


def test_the_code_that_a_model_names_is_listed_with_what_that_imports(repository):
    repository.write("src/shop/__init__.py", "")
    repository.write("src/shop/steps.py", "import shared\nclass Step: pass")
    repository.write("src/shared.py", "")
    repository.write("old/train.py", "class Clip: pass")
    repository.write("scripts/train.py", "class Clip: pass\nsave('scripted.pkl')")
    repository.write("net.py", "class Net(Module): pass")
    repository.write("layers.py", "class Gate(Layer): pass")
    repository.save("models/packaged.pkl", b"\x80\2cshop.steps\nStep\nq\0)R.")
    repository.save("models/scripted.pkl", b"\x80\2c__main__\nClip\nq\0)R.")
    repository.save("models/notebook.pkl", b"\x80\2c__main__\nLost\nq\0)R.")
    archives = {
        "whole.pt": {"m/data.pkl": b"\x80\2cnet\nNet\nq\0_backward_hooks", "m/version": "3"},
        "gated.keras": {"config.json": '{"class_name": "Gate"}', "metadata.json": "{}"},
    }
    for name, members in archives.items():
        with zipfile.ZipFile(repository.root / "models" / name, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content)
    assert {name: case["code"] for name, case in repository.init()["cases"].items()} == {
        "gated": ["layers.py"],
        "packaged": ["src/shop", "src/shared.py"],
        "scripted": ["scripts/train.py"],
        "whole": ["net.py"],
    }
    assert "models/notebook.pkl: it needs Lost" in repository.said


def test_a_pickle_with_no_memo_is_a_model_too(repository):
    repository.write("rule.py", "class Rule: pass")
    repository.save("rule.pkl", pickled("rule", "Rule"))
    assert repository.init()["cases"]["rule"]["code"] == ["rule.py"]


def test_what_is_no_model_gets_no_case_and_what_may_be_one_is_named(repository):
    for name in ("models/a", "env/b", "node_modules/c", "mlruns/d", "tests/e"):
        repository.save(f"{name}.pkl")
    repository.write("env/pyvenv.cfg", "")
    repository.write(".gitignore", "mlruns\n")
    repository.save("models/vocabulary.pkl", pickle.dumps({"a": ROWS}))
    repository.write("models/labels.txt", "cat\ndog\npig\n")
    repository.write("models/large.onnx", "version https://git-lfs.github.com/spec/v1\n")
    repository.write("models/remote.pkl.dvc", "outs: []")
    commit(repository.root)
    assert list(repository.init()["cases"]) == ["a"]
    for part in ("git lfs pull", "dvc pull", "tests/e.pkl", "vocabulary.pkl"):
        assert part in repository.said
    assert not any(part in repository.said for part in ("b.pkl", "c.pkl", "d.pkl", "labels.txt"))


def test_main_is_the_default_branch_where_that_has_the_lock(repository):
    repository.save("model.pkl")
    repository.write("requirements-dev.txt", "scikit-learn==1.6.1\npytest==8\n")
    lock = {"requirements": "requirements.txt"}

    def environments():
        (repository.root / "matrix.yaml").unlink(missing_ok=True)
        return repository.init()["environments"]

    assert environments() == {"main": lock, "branch": lock}
    commit(repository.root, "master")
    git(repository.root, "switch", "-c", "work")
    assert environments() == {"main": lock | {"ref": "master"}, "branch": lock}
    git(repository.root, "update-ref", "refs/remotes/origin/live", "HEAD")
    git(repository.root, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/live")
    assert environments()["main"]["ref"] == "origin/live"


def test_a_projects_lock_comes_first_with_the_extra_that_a_model_needs(repository):
    repository.save("model.pkl")
    repository.write("uv.lock", '[[package]]\nname = "scikit-learn"')
    extras = '[project.optional-dependencies]\nml = ["scikit-learn>=1"]\nplots = ["seaborn"]'
    repository.write("pyproject.toml", extras)
    branch = repository.init()["environments"]["branch"]
    assert branch == {"requirements": "uv.lock", "extras": ["ml"]}
    assert "Not used: requirements.txt" in repository.said


def test_with_no_lock_it_takes_what_the_files_record_or_says_what_it_needs(repository):
    (repository.root / "requirements.txt").unlink()
    repository.save("rule.pkl", pickled("rule", "Rule"))
    assert repository.init(status=2) is None
    assert "pip freeze" in repository.said
    repository.save("model.pkl")
    repository.write("Pipfile.lock", "{}")
    packages = repository.init()["environments"]["main"]["packages"]
    assert "pipenv requirements" in repository.said
    assert f"scikit-learn=={sklearn.__version__}" in packages


def test_no_case_is_named_as_a_folder_of_the_teams_in_artifacts(repository):
    repository.save("artifacts/churn/model.pkl")
    assert "churn" not in repository.init()["cases"]
    assert "/artifacts/" not in (repository.root / ".gitignore").read_text()


def test_the_ignored_lines_are_added_once_and_the_job_is_never_replaced(repository):
    repository.save("model.pkl")
    ignore = repository.root / ".gitignore"
    ignore.write_bytes(b"caf\xe9\r\nartifacts/\r\nlast")
    repository.init()
    once = ignore.read_bytes()
    assert once.startswith(b"caf\xe9\r\nartifacts/\r\nlast\r\n")
    assert (once.count(b"artifacts"), once.count(b"\n")) == (1, once.count(b"\r\n"))
    job = repository.write(".github/workflows/crossload.yml", "mine")
    (repository.root / "matrix.yaml").unlink()
    repository.init()
    assert (ignore.read_bytes(), job.read_text()) == (once, "mine")


@pytest.mark.parametrize("file", ["Jenkinsfile", ".gitlab-ci.yml"])
def test_for_another_ci_the_job_is_printed(repository, file):
    repository.save("model.pkl")
    repository.write(file, "")
    repository.init()
    assert (file in repository.said, (repository.root / ".github").exists()) == (True, False)


@pytest.mark.parametrize(
    ("name", "text", "python"),
    [
        (".python-version", "\ufeff3.10.4\r\n", "3.10"),
        ("runtime.txt", "python-3.9.18\n", "3.9"),
        ("Dockerfile", "# FROM python:3.8\nFROM python:3.12-slim\n", "3.12"),
        (".venv/pyvenv.cfg", "home = /usr/bin\nversion = 3.13.1\n", "3.13"),
        ("README.md", "Python 3.8\n", None),
    ],
)
def test_a_requirements_file_gets_the_projects_python(repository, name, text, python):
    repository.save("a.pkl")
    repository.write(name, text)
    environments = repository.init()["environments"]
    assert [one.get("python") for one in environments.values()] == [python, python]
    assert ("Nothing says which Python" in repository.said) == (python is None)
