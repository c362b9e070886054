"""`model:` in matrix.yaml, and what the host makes of a file without loading it."""

import gzip
import pickle

import numpy as np
import pytest

from crossload.errors import UnreadableError, UsageError
from crossload.sources.models.provenance import provenance
from crossload.sources.models.recognise import recognise


class Opens:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w"), {"_sklearn_version": "1.2.2"}


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_version_is_read_without_unpickling(tmp_path, protocol, pack):
    (tmp_path / "model").write_bytes(pack(pickle.dumps(Opens(tmp_path / "ran"), protocol)))
    model = recognise(tmp_path / "model")
    assert model.format == ("pickle" if pack is bytes else "joblib")
    assert provenance(model).requested[0] == "scikit-learn==1.2.2"
    assert not (tmp_path / "ran").exists()


def test_a_name_does_not_decide_the_format(project):
    assert recognise(project.write("model.onnx", "tree\nversion=v3\n")).format == "lightgbm"
    with pytest.raises(UnreadableError, match="not in a format that crossload knows"):
        recognise(project.write("model.pt", "<html>"))
    assert recognise(project.root / "model.pt", "torchscript").format == "torchscript"


def test_a_glob_makes_a_case_of_each_model(project, model_cases):
    for name in ("churn", "fraud v2"):
        project.write(f"models/{name}.txt", "tree\n")
        project.write(f"samples/{name}.csv", "a\n1\n")
    project.write("models/.gitkeep", "")
    cases = model_cases("model: models/*, inputs: 'samples/{name}.csv', expected: 'g/{name}.npz'")
    assert [case.name for case in cases] == ["a-churn", "a-fraud_v2"]
    assert cases[1].inputs[""].source.origin == project.root / "samples" / "fraud v2.csv"
    assert cases[1].expected.origin == project.root / "g" / "fraud v2.npz"


def test_a_model_of_several_files_is_one_case(project, model_cases):
    for name in ("net.meta", "net.index", "net.data-00000-of-00001", "b.pdmodel", "b.pdiparams"):
        project.write(f"models/{name}", "x")
    assert [case.name for case in model_cases("model: models/*")] == ["a-b", "a-net"]


def test_a_glob_over_folders(project, model_cases):
    for name in ("eu", "us"):
        project.write(f"models/{name}/model.txt", "tree\n")
    assert [case.name for case in model_cases("model: models/*/model.txt")] == ["a-eu", "a-us"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("model: absent.pkl", "absent.pkl does not exist"),
        ("model: absent/*", r"absent/\* matches no file"),
        ("model: 'https://example.org/a.onnx'", "a URL needs its hash"),
        ("model: {url: 'https://example.org/a.onnx', sha256: abc}", "64 hexadecimal digits"),
        ("model: model.txt, format: onx", "Did you mean `onnx`"),
        ("model: model.txt, input: x.npy", "Did you mean `inputs`"),
        ("recipe: net.py, inputs: x.npy", "`inputs` is for a case with `model:`"),
        ("recipe: net.py, formats: tflite", "cannot save it"),
    ],
)
def test_mistakes(project, model_cases, settings, cause):
    project.write("model.txt", "tree\n")
    project.write("net.py", "")
    np.save(project.root / "x.npy", [1])
    with pytest.raises(UsageError, match=f"matrix.yaml:4: .*{cause}"):
        model_cases(settings)
