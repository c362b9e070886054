"""`migrate` chooses its routes by what a model is."""

import pytest

from crossload.diagnosis.routes import Subject, list_edits, list_exports, list_formats


def pickled(modules, parts=()):
    return Subject("joblib", {"m.joblib": "joblib"}, (), modules, [*modules, *parts])


@pytest.mark.parametrize(
    ("subject", "formats", "exports"),
    [
        (pickled(["sklearn"], ["numpy"]), ["joblib", "pickle"], ["onnx"]),
        (pickled(["sklearn"], ["xgboost"]), ["joblib", "pickle"], []),
        (pickled(["builtins"], ["sklearn", "lightgbm"]), ["joblib", "pickle"], []),
        (pickled(["xgboost", "sklearn"]), ["joblib", "xgboost-json", "xgboost-ubj", "pickle"], []),
        (pickled(["lightgbm", "sklearn"]), ["joblib", "lightgbm", "pickle"], []),
        (Subject("torch-module", {}), ["torch-module", "torchscript"], []),
        (Subject("torchscript", {}), ["torchscript"], []),
        (Subject("tflite", {}), [], []),
    ],
    ids=[
        "pipeline",
        "pipeline that ends in a booster",
        "dict of models",
        "XGBClassifier",
        "LGBMClassifier",
        "module with no skeleton",
        "TorchScript",
        "TFLite",
    ],
)
def test_a_model_goes_only_into_formats_that_hold_it(subject, formats, exports):
    assert list_formats(subject) == formats
    assert [export.to for export in list_exports(subject)] == exports


def test_an_edit_needs_both_its_format_and_its_symptom():
    files = {"net.bin": "onnx", "scaler.pkl": "pickle"}

    def edited(message):
        return [edit.file for edit in list_edits(files, message)]

    assert edited("Unsupported model IR version: 10") == ["net.bin"]
    assert edited("No module named 'numpy._core.multiarray'") == ["scaler.pkl"]
    assert edited("got an unexpected keyword argument 'eva_config'") == []
