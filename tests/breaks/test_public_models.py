"""Models that other projects wrote years ago, checked as a user would check them."""

import pytest

from support import SHARED

DATA = SHARED / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


def check(project, model, package, readers, *more):
    targets = (f"--to={package}=={version}" for version in readers)
    run = project("check", DATA / model, *targets, *more)
    found = {name.removeprefix(f"{package}-"): verdict for name, verdict in run.by_reader.items()}
    assert {version: found.get(version) for version in readers} == readers, run
    assert run.status == (set(readers.values()) != {"match"})
    return run


def golden(folder, inputs, expected):
    return "--inputs", DATA / folder / inputs, "--expected", DATA / folder / expected


def test_lightgbm_changed_a_random_forests_answer_without_an_error(large_project):
    readers = {"2.1.2": "match", "2.2.2": "match", "2.2.3": "mismatch", "4.6.0": "mismatch"}
    files = golden("leaves", "iris_inputs.npy", "lg_rf_iris_expected.npy")
    run = check(large_project(), "leaves/lg_rf_iris.model", "lightgbm", readers, *files)
    errors = [cell["max_abs"] for cell in run.cells.values() if cell["verdict"] == "mismatch"]
    assert errors == pytest.approx([0.41, 0.41], abs=0.01)


def test_lightgbm_dart(large_project):
    files = golden("leaves", "breast_cancer_inputs.npy", "lg_dart_breast_cancer_expected.npy")
    readers = {"2.1.2": "match", "4.6.0": "match"}
    check(large_project(), "leaves/lg_dart_breast_cancer.model", "lightgbm", readers, *files)


def test_rows_are_made_up_for_a_lightgbm_of_2018(large_project):
    model, given = "leaves/lg_dart_breast_cancer.model", ["--from", "lightgbm==2.1.2"]
    check(large_project(), model, "lightgbm", {"2.1.2": "match", "4.6.0": "match"}, *given)


def test_xgboost_dropped_its_first_format(large_project):
    readers = {"0.90": "match", "3.0.5": "match", "3.1.1": "load-error"}
    given = "--from", "xgboost==0.90", "--inputs", DATA / "leaves/dermatology_inputs.npy"
    check(large_project(), "leaves/xgdermatology.model", "xgboost", readers, *given)


@pytest.mark.parametrize(("year", "verdict"), [(2022, "match"), (2019, "load-error")])
def test_torchscript(large_project, year, verdict):
    files = golden("tch-rs", "inputs.npz", "expected.npy")
    readers = {"1.13.1": verdict, "2.6.0": verdict}
    check(large_project(), f"tch-rs/foo1-{year}.pt", "torch", readers, *files)


def test_a_saved_model_from_tensorflow_1(large_project):
    files = golden("tf-serving", "inputs.npy", "expected.npy")
    readers = {"2.15.1": "match", "2.20.0": "match"}
    check(large_project(), "tf-serving/half_plus_two_cpu", "tensorflow", readers, *files)


@pytest.mark.parametrize(
    "model",
    ["tf-serving/half_plus_two_tflite/model.tflite", "tf2onnx/models/regression/saved_model"],
)
def test_tensorflow_with_no_inputs_given(large_project, model):
    readers = {"2.15.1": "match", "2.20.0": "match"}
    run = check(large_project(), model, "tensorflow", readers, "--from", "tensorflow==2.15.1")
    assert all(cell["synthetic"] for cell in run.cells.values())
