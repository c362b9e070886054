"""What becomes of CUDA cells without a working GPU, and execution settings on the CPU."""

import json
import sys

import pytest

from support import ROOT, environment_images, fake_gpus, python_of

ONNX = f"recipe: {ROOT}/cases/onnx_classifier.py, formats: onnx"
DEFAULT = ["-f", ROOT / "matrix.yaml", "--artifacts", "artifacts", "--locked"]
ORT = "onnxruntime-1.32.0"


@pytest.fixture
def without_gpu(new_project, runtime, tmp_path):
    project = new_project(runtime)
    project.variables["PATH"] = fake_gpus(tmp_path, 0)
    return project


@pytest.mark.thorough_in_docker
def test_with_no_gpu_cuda_cells_are_skipped_and_nothing_is_built_for_them(without_gpu, daemon):
    cells = ["--cell", f"onnx-classifier/onnx/{ORT}/{ORT}*"]
    run = without_gpu("run", *DEFAULT, *cells)
    assert (run.status, run.by_reader) == (0, {ORT: "match", f"{ORT}-cuda": "skipped"})
    assert "no GPU: nvidia-smi lists none" in run.stdout
    assert "cuda" not in run.stderr
    assert not [tag for tag in environment_images(daemon) if f"{ORT}-cuda" in tag]

    for command in ("run", "report"):
        run = without_gpu(command, *DEFAULT, *cells, "--require-gpu")
        assert (run.status, run.by_reader) == (3, {ORT: "match", f"{ORT}-cuda": "env-error"})


def test_the_inception_example_matches_its_golden_outputs(new_project, tmp_path):
    project = new_project()
    project.variables["PATH"] = fake_gpus(tmp_path, 0)
    run = project("run", *DEFAULT, "-f", ROOT / "examples/devices/matrix.yaml")
    assert (run.status, len(run.cells)) == (0, 12)
    assert all(v == ("skipped" if "cuda" in id else "match") for id, v in run.verdicts.items())
    assert not any(cell["weak"] for cell in run.cells.values())


def test_a_model_that_stays_on_the_cpu_never_matches_in_a_cuda_cell(new_project):
    project = new_project()
    cpu = "onnxruntime: {versions: 1.32.0}"
    project.cases(
        {"a": ""}, {"a": 'writers: "*", readers: "*"'}, environments=f"environments: {{{cpu}}}\n"
    )
    assert project("build").status == 0
    gpu = f"gpu: {{interpreter: {python_of(project, ORT)}, devices: cuda}}"
    gpu += f", gpu-plain: {{interpreter: {sys.executable}, devices: cuda}}"
    head = f"environments: {{{cpu}, {gpu}}}\ndefaults: {{writers: onnxruntime, readers: gpu}}\n"
    matrix = (
        project.cases({"numpy": ""}, {"numpy": "readers: gpu-plain"}, "", head).root / "matrix.yaml"
    )
    matrix.write_text(f"{matrix.read_text()}  onnx: {{{ONNX}}}\n")
    run = project("run", "--gpus", "0", "--reader", "gpu*")
    assert (run.status, set(run.verdicts.values())) == (3, {"env-error"})
    assert "cannot set the device of a dict" in run.stdout
    assert "this build of ONNX Runtime has no CUDA" in run.stdout


@pytest.mark.parametrize(
    ("gpus", "flags", "most"), [(1, [], 1), (2, [], 2), (1, ["--cells-per-gpu", 2], 2)]
)
@pytest.mark.thorough
def test_a_gpu_is_given_to_one_cell_at_a_time(new_project, tmp_path, gpus, flags, most):
    # Each load stays until the others have had time to join it, and says whom it met.
    load = f"""
        import glob, tempfile, time
        def load(path):
            gpu = os.environ["CUDA_VISIBLE_DEVICES"]
            if gpu != "-1":
                assert os.environ["NVIDIA_TF32_OVERRIDE"] == "0"
                with tempfile.NamedTemporaryFile(prefix=gpu + " ", dir={str(tmp_path)!r}):
                    for _ in range(40):
                        if len(glob.glob({str(tmp_path / "GPU-*")!r})) > 1:
                            break
                        time.sleep(0.05)
                    met = [name[:7] for name in os.listdir({str(tmp_path)!r}) if "GPU" in name]
                    time.sleep(0.1)
                raise ValueError("met " + " ".join(met))
            return sound_load(path)
        """
    own = f"own: {{interpreter: {sys.executable}, devices: [cpu, cuda]}}"
    head = f"environments: {{{own}}}\ndefaults: {{writers: own, readers: own-cuda}}\n"
    project = new_project().cases(dict.fromkeys("abcd", load), environments=head)
    project.variables |= {"PATH": fake_gpus(tmp_path, gpus), "CUDA_VISIBLE_DEVICES": None}
    assert project("write").status == 0
    run = project("run", "--jobs", 4, "--reader", "own-cuda", *flags)
    met = [cell["message"].split()[2:] for cell in run.cells.values()]
    assert max(map(len, met)) == most
    assert len({gpu for together in met for gpu in together}) == gpus
    assert flags or all(len(set(together)) == len(together) for together in met)


@pytest.mark.thorough_in_docker
def test_onnx_runtime_in_each_variant(new_project, runtime):
    project = new_project(runtime)
    project.write(
        "own.py",
        """
        import os
        import onnxruntime
        from onnx_classifier import build, inputs

        def load(path):
            model = onnxruntime.InferenceSession(path + "/model.onnx")
            level = model.get_session_options().graph_optimization_level.name
            print("SEEN", level, os.environ["OMP_NUM_THREADS"], os.environ.get("MODE"))
            return model
        """,
    )
    project.write(
        "matrix.yaml",
        f"""
        environments:
          onnxruntime:
            versions: 1.32.0
            variants:
              tuned: {{threads: 2, optimization: none, variables: {{MODE: fast}}}}
              half: {{precision: float16}}
              onednn: {{onednn: true}}
        defaults: {{writers: {ORT}, readers: onnxruntime}}
        cases:
          plain: {{{ONNX}}}
          own: {{recipe: own.py, formats: onnx, code: {ROOT}/cases}}
        """,
    )
    run = project("run")
    cells = {(c["case"], c["reader"].removeprefix(ORT)): c for c in run.cells.values()}
    assert {key: cell["verdict"] for key, cell in cells.items() if cell["verdict"] != "match"} == {
        ("plain", "-onednn"): "env-error",
        ("own", "-onednn"): "env-error",
        ("own", "-half"): "env-error",
    }
    assert 1e-5 < cells["plain", "-half"]["max_abs"] < 1e-3
    assert "was not run in float16" in cells["own", "-half"]["message"]
    (tuned,) = project.root.glob(f"artifacts/outcomes/own/*/*/{ORT}-tuned/*/manifest.json")
    assert "SEEN ORT_DISABLE_ALL 2 fast" in json.loads(tuned.read_text())["log"]
    assert not list(project.root.glob("images/*tuned*"))
