"""Inputs are decoded where the model runs. The truth is a plain script's, in both environments."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image

from support import python_of

ENVIRONMENTS = """\
environments:
  old: {python: "3.11", packages: [numpy==2.2.6, pandas==2.2.3]}
  new: {python: "3.11", packages: [numpy==2.2.6, pandas==3.0.0]}
defaults: {writers: old, readers: new}
"""
ROWS = "zip,job,joined,fee\n01234, Private,2024-01-31,1.5\n,,,\n99501,State ,2024-02-01,\n"
RULES = {
    "seconds": "pd.to_datetime(rows.joined.dropna()).astype('int64').to_numpy() // 10**9",
    "objects": "np.array([len(rows.select_dtypes('number')), sum(rows.dtypes == object)])",
    "spaces": "rows.job.str.len().to_numpy(float)",
    "zeros": "rows.zip.to_numpy() + 1",
}


def served(project, environment, name, load):
    script = f"import pickle, pandas as pd, {name}\nprint({name}.Rule().predict({load}).tolist())"
    command = [python_of(project, environment), "-B", "-c", script]
    return subprocess.check_output(command, cwd=project.root, text=True)


def reference(project, name):
    (path,) = project.root.glob(f"artifacts/models/{name}/*/*/*/outputs/0.npy")
    return f"{np.load(path).tolist()}\n"


def write_matrix(project, names, inputs, environments=ENVIRONMENTS):
    cases = {n: {"model": f"{n}.pkl", "code": f"{n}.py", "inputs": inputs} for n in names}
    project.write("matrix.yaml", f"{environments}cases: {json.dumps(cases)}")


def test_each_side_reads_a_table_with_its_own_pandas(new_project):
    project = new_project(own_locks=True)
    project.write("rows.csv", ROWS)
    for name, expression in RULES.items():
        project.model(expression, name, "import pandas as pd")
    write_matrix(project, RULES, "rows.csv")
    run, truth = project("run"), {}
    for name in RULES:
        old, new = (served(project, e, name, "pd.read_csv('rows.csv')") for e in ("old", "new"))
        truth[name] = "match" if old == new else "mismatch"
        assert reference(project, name) == old
    assert list(truth.values()) == ["mismatch", "mismatch", "match", "match"]
    cells = {name: run.cells[f"{name}/pickle/old/new"] for name in RULES}
    assert {name: cell["verdict"] for name, cell in cells.items()} == truth
    assert {(c["scope"]["rows"], *c["scope"]["left_out"]) for c in cells.values()} == {(3,)}


def test_a_model_that_needs_dates_gets_them_and_the_report_names_the_column(new_project):
    project = new_project(own_locks=True).model("rows.joined.dt.day.to_numpy(float)")
    project.write("rows.csv", "joined,fee\n2024-01-31,1\n2024-02-01,2\n")
    write_matrix(project, ["rule"], "rows.csv")
    run = project("run")
    assert (run.status, reference(project, "rule")) == (0, "[31.0, 1.0]\n")
    assert "typed joined as dates" in run.moved["scope"]["left_out"][0]
    assert "typed joined as dates" in " ".join(run.stdout.split())


def test_no_value_of_the_inputs_reaches_the_summary(new_project):
    project = new_project(own_locks=True)
    project.write("rows.csv", "name,salary\nMontgomery,731942\nOkonkwo,58213\n")
    is_new = "pd.__version__ > '3'"
    rules = {
        "echoes": f"np.array(list(rows.name.str.upper() if {is_new} else rows.name))",
        "shifts": f"rows.salary.to_numpy() + ({is_new})",
        "raises": f"np.array([float(rows.name[0]) if {is_new} else 1, 2])",
        "keyed": f"np.array([{{}}[int(rows.salary[0])] if {is_new} else 1, 2])",
    }
    for name, expression in rules.items():
        project.model(expression, name, "import pandas as pd")
    write_matrix(project, rules, "rows.csv")
    run, summary = project("run"), project.report("summary.md").lower()
    assert (run.status, "Montgomery" in run.stdout) == (1, True)
    assert all(f"| `{name}` | **" in summary for name in rules)
    assert not any(value in summary for value in ("montgomery", "okonkwo", "73194", "5821"))


@pytest.fixture
def photographed(new_project):
    """A model of JPEG files whose colour is subsampled, which decoders fill in differently."""
    project = new_project(own_locks=True).model("rows.reshape(len(rows), -1)")
    pixels = np.random.RandomState(0).randint(256, size=(16, 16, 3), dtype="uint8")
    (project.root / "photos").mkdir()
    Image.fromarray(pixels).save(project.root / "photos/a.jpg")
    return project


def test_each_side_reads_images_with_its_own_pillow(photographed):
    environments = """\
environments:
  old: {python: "3.9", packages: [numpy==1.26.4, pillow==8.4.0]}
  new: {python: "3.9", packages: [numpy==1.26.4, pillow==9.5.0]}
defaults: {writers: old, readers: new}
"""
    write_matrix(photographed, ["rule"], "photos", environments)
    cell = photographed("run").moved
    script = "from PIL import Image; print(Image.open('photos/a.jpg').tobytes())"
    old, new = (
        subprocess.check_output([python_of(photographed, e), "-c", script], cwd=photographed.root)
        for e in ("old", "new")
    )
    assert (old == new, cell["verdict"], cell["scope"]["not_loaded"]) == (False, "mismatch", [])


def test_an_environment_with_no_pillow_gets_the_hosts_pixels_and_says_so(photographed):
    write_matrix(photographed, ["rule"], "photos")
    cell = photographed("run").moved
    assert cell["verdict"] == "match"
    assert "has no Pillow, so crossload decoded them" in cell["scope"]["left_out"][0]
