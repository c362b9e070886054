"""The CPU against a real GPU, in an interpreter that exists already. No registry is needed.

CROSSLOAD_GPU_PYTHON names the interpreter. By default it is the one that runs the tests.
"""

import json
import os
import subprocess
import sys

import pytest

from crossload.execution.scheduler import Reuse
from crossload.project.options import ProjectOptions, RunOptions
from crossload.project.project import load_project
from crossload.project.run import run_cells
from crossload.project.step_runner import StepRunner
from crossload.runtimes.gpus import Gpus
from support import ROOT

pytestmark = pytest.mark.gpu

PYTHON = os.environ.get("CROSSLOAD_GPU_PYTHON", sys.executable)
ONNX = f"recipe: {ROOT}/cases/onnx_classifier.py, formats: onnx"
# Long sums of products, which TF32 would put out by some 1e-3.
WIDE = """
import numpy as np
import torch

def inputs():
    return {"x": np.random.normal(size=(64, 1024)).astype("float32")}

def build():
    return torch.nn.Linear(1024, 1024)

skeleton = build
"""


@pytest.fixture
def run(project, monkeypatch):
    if not Gpus().found:
        pytest.skip("nvidia-smi lists no GPU that this process may use")
    monkeypatch.setenv("CROSSLOAD_CACHE", str(project.root / "cache"))

    def run(needs, cases):
        if subprocess.run([PYTHON, "-c", needs], capture_output=True).returncode:
            pytest.skip(f"{PYTHON} fails at: {needs}")
        file = project.write(
            "matrix.yaml",
            f"""
            environments: {{own: {{interpreter: "{PYTHON}", devices: [cpu, cuda]}}}}
            defaults: {{writers: own, readers: own-cuda}}
            cases: {{{cases}}}
            """,
        )
        runner = StepRunner(load_project(ProjectOptions(file)), RunOptions(jobs=2))
        report = run_cells(runner, Reuse.ANYWHERE, Reuse.HERE)
        print(*(f"{r.cell.id}: {r.verdict} {r.message}\n{r.log}" for r in report.results), sep="\n")
        return [result for result in report.results if result.cell.reader.needs_gpu]

    return run


def test_pytorch_matches_and_the_manifest_says_where(run, project):
    formats = "[torch-state-dict, torch-module, torchscript]"
    results = run(
        "import torch", f"a: {{recipe: {ROOT}/cases/torch_convnet.py, formats: {formats}}}"
    )
    assert [(result.verdict, result.weak) for result in results] == [("match", False)] * 3
    manifest = next(project.root.glob("artifacts/outcomes/a/*/own/own-cuda/*/manifest.json"))
    device = json.loads(manifest.read_text())["evidence"]["device"]
    assert list(device) == ["gpu", "driver", "cuda", "cudnn"]
    assert "unknown" not in device.values()


def test_tf32_is_off_unless_the_case_asks_for_it(run, project):
    project.write("wide.py", WIDE)
    project.write("eager.py", WIDE + "torch.backends.cuda.matmul.allow_tf32 = True")
    cases = {"off": "wide.py", "on": "wide.py, tf32: true", "overruled": "eager.py"}
    stanzas = (f"{name}: {{formats: torch-state-dict, recipe: {c}}}" for name, c in cases.items())
    ampere = "import torch; assert torch.cuda.get_device_capability() >= (8, 0)"
    off, on, overruled = (result.max_abs for result in run(ampere, ", ".join(stanzas)))
    assert max(off, overruled) < 5e-5 < on


def test_a_recipe_that_keeps_its_model_on_the_cpu_is_an_env_error(run, project):
    infer = "def infer(model, inputs): return model(torch.from_numpy(inputs['x']))"
    project.write("stays.py", WIDE + infer)
    (result,) = run("import torch", "a: {recipe: stays.py, formats: torch-state-dict}")
    assert (result.verdict, "on the CPU" in result.message) == ("env-error", True)


def test_onnx_runtime_matches(run):
    has_cuda = (
        "import onnx, onnxruntime as o; o.get_available_providers().index('CUDAExecutionProvider')"
    )
    (result,) = run(has_cuda, f"a: {{{ONNX}}}")
    assert (result.verdict, result.device["gpu"]) == ("match", Gpus().found[0].name)


def test_onnx_runtimes_build_for_the_cpu_is_an_env_error(run):
    lacks = "import onnx, onnxruntime as o; assert 'CUDA' not in str(o.get_available_providers())"
    (result,) = run(lacks, f"a: {{{ONNX}}}")
    assert (result.verdict, "has no CUDA" in result.message) == ("env-error", True)
