"""Execution settings in PyTorch and TensorFlow."""

import json

import pytest

from support import ROOT

SAYS = {
    "torch": "torch.backends.mkldnn.enabled, torch.get_num_threads()",
    "tensorflow": "importlib.import_module('tensorflow.python.framework.test_util')"
    ".IsMklEnabled(), "
    "os.environ['TF_NUM_INTRAOP_THREADS']",
}


@pytest.mark.parametrize(
    ("family", "version", "recipe", "format_name"),
    [
        ("torch", "2.14.1", "torch_convnet", "torch-state-dict"),
        ("tensorflow", "2.15.1", "keras_convnet", "keras"),
        ("tensorflow", "2.22.0", "keras_convnet", "keras"),
    ],
)
def test_each_variant_takes_effect(large_project, family, version, recipe, format_name):
    project, plain = large_project(), f"{family}-{version}"
    project.write(
        "net.py",
        f"""
        import importlib, os, {family}
        from {recipe} import *

        def resume(model, inputs):
            print("SEEN", {SAYS[family]})
            return {{}}
        """,
    )
    project.write(
        "matrix.yaml",
        f"""
        environments:
          {family}:
            versions: {version}
            variants:
              off: {{onednn: false, threads: 2}}
              on: {{onednn: true}}
              half: {{precision: float16}}
              brain: {{precision: bfloat16}}
        cases:
          a:
            recipe: net.py
            code: {ROOT}/cases
            formats: {format_name}
            writers: [{plain}, {plain}-half]
            readers: {family}
        """,
    )
    run = project("run")
    errors = {
        (c["writer"].removeprefix(plain), c["reader"].removeprefix(plain)): c["max_abs"]
        for c in run.cells.values()
    }
    assert set(run.verdicts.values()) <= {"match", "mismatch"}
    assert max(errors["", "-off"], errors["", "-on"]) < 1e-5 < errors["", "-half"] < 1e-2
    assert errors["", "-half"] < errors["", "-brain"] < 0.1
    # A writer in float16 saves the model as it was built.
    assert (errors["-half", "-half"], errors["-half", ""]) == (0, errors["", "-half"])
    for variant, seen in (("off", "SEEN False 2"), ("on", "SEEN True 1")):
        (manifest,) = project.root.glob(
            f"artifacts/outcomes/a/*/{plain}/*-{variant}/*/manifest.json"
        )
        assert seen in json.loads(manifest.read_text())["log"]
