"""All that can be known of the CUDA variants without a GPU."""

import fnmatch
import re
import subprocess

import pytest
from packaging.specifiers import SpecifierSet

from crossload.catalogue.frameworks import FRAMEWORKS
from crossload.environments.lock import Lock
from crossload.runtimes.gpus import Gpus
from support import ROOT, environment_images, python_of

# One for each row of the catalogue.
RELEASES = {
    "mxnet": ["1.3.1", "1.5.1", "1.8.0.post0", "1.9.1", "2.0.0b1"],
    "tensorflow": ["2.10.1", "2.13.1", "2.22.0"],
    "torch": ["1.13.1", "2.14.1"],
    "onnxruntime": ["1.14.1", "1.20.2", "1.27.0", "1.32.0"],
}
CASES = {
    "mxnet": "recipe: {}/cases/mxnet_module.py, formats: mxnet-checkpoint",
    "tensorflow": "recipe: {}/cases/keras_convnet.py, formats: keras",
    "torch": "recipe: {}/cases/torch_convnet.py, formats: torch-state-dict",
    "onnxruntime": "recipe: {}/cases/onnx_classifier.py, formats: onnx",
}
# What each says when its libraries are in order, and only the driver is missing.
NO_DRIVER = {
    "mxnet": r"lib(cuda|nvidia-ml)\.so\.1|MXNet cannot use the GPU",
    "tensorflow": "TensorFlow finds no GPU",
    "torch": "PyTorch cannot use the GPU: Found no NVIDIA driver",
    "onnxruntime": r"fell back to the CPU|driver version is insufficient|libcuda\.so\.1",
}
without_gpu = pytest.mark.skipif(bool(Gpus().found), reason="this machine has a GPU")


def on_cuda(project, family, version):
    case = CASES[family].format(ROOT)
    project.write(
        "matrix.yaml",
        f"environments: {{{family}: {{versions: {version}, devices: cuda}}}}\n"
        f"cases: {{a: {{{case}, writers: {family}, readers: {family}}}}}",
    )
    return project


def test_each_row_of_the_catalogue_has_a_release_here():
    for name, entry in FRAMEWORKS.items():
        rows = [SpecifierSet(row["versions"]) for row in entry.cuda]
        bases = [re.sub(r"\.?(post|b)\d+$", "", version) for version in RELEASES.get(name, [])]
        assert {next(row for row in rows if base in row) for base in bases} == set(rows)


@without_gpu
@pytest.mark.parametrize(("family", "version"), [(f, v) for f in RELEASES for v in RELEASES[f]])
def test_a_variant_has_its_libraries_and_will_not_run_on_the_cpu(
    large_project, free_disk, family, version
):
    project = on_cuda(large_project(), family, version)
    try:
        run = project("run", "--gpus", "0")
        (cell,) = run.cells.values()
        assert (run.status, cell["verdict"]) == (3, "env-error")
        assert re.search(NO_DRIVER[family], cell["message"])
        prefix = python_of(project, f"{family}-{version}-cuda").parents[1]
        assert missing_libraries(prefix, family) <= {"libcuda.so.1", "libnvidia-ml.so.1"}
    finally:
        free_disk()


def missing_libraries(prefix, family):
    """Those that the framework is linked against, or for TensorFlow that it opens by name."""
    (site,) = {path.resolve() for path in prefix.glob("lib/python3.*/site-packages")}
    present = {path.name for path in prefix.rglob("*.so*")}
    if family == "tensorflow":
        info = (site / "tensorflow/python/platform/build_info.py").read_text()
        # The newest do not say which they want, and then any will have to do.
        cuda, cudnn = (re.search(rf"{n}_version\W+(\d+)|$", info)[1] for n in ("cuda", "cudnn"))
        wanted = (f"libcublas.so.{cuda or '*'}", f"libcudnn.so.{cudnn or '*'}")
        return {name for name in wanted if not fnmatch.filter(present, name)}
    main = {"mxnet": "libmxnet", "torch": "libtorch_cuda", "onnxruntime": "*providers_cuda"}[family]
    (library,) = (site / family).rglob(f"{main}.so")
    # ldd fails on some of them.
    linked = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    return set(re.findall(r"NEEDED.*\[(lib(?:cu|nv|nccl).*)]", linked)) - present


@without_gpu
@pytest.mark.parametrize(("family", "version"), [("onnxruntime", "1.32.0"), ("torch", "2.14.1")])
def test_an_image_builds_and_asks_docker_for_the_gpu(new_project, daemon, family, version):
    project = on_cuda(new_project("docker", own_locks=True), family, version)
    try:
        assert project("build").status == 0
        (lock,) = project.root.glob("images/*.lock")
        assert any(name.startswith("nvidia-cudnn") for name in Lock.load(lock).versions)
        assert set(project("run").verdicts.values()) == {"skipped"}
        (cell,) = project("run", "--gpus", "0").cells.values()
        assert cell["verdict"] == "env-error"
        assert "It needs a GPU, and the NVIDIA Container Toolkit" in cell["message"]
    finally:
        for tag in environment_images(daemon):
            if f":{family}-{version}-cuda" in tag:
                daemon.api.remove_image(tag)
