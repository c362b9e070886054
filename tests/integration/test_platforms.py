"""Locks for Apple silicon and for Linux on Arm, which need no such machine."""

import json

import pytest

from crossload.catalogue.frameworks import list_preloaded
from crossload.environments.lock import Lock
from support import RECIPE

PINS = {
    "numpy": ["2.2.6"],
    "pandas": ["2.2.3"],
    "scikit-learn": ["1.2.2", "1.5.2"],
    "xgboost": ["1.7.6", "3.0.5"],
    "lightgbm": ["4.6.0"],
    "tensorflow": ["2.15.0", "2.18.1"],
    "torch": ["2.5.1"],
    "onnxruntime": ["1.20.1", "1.32.0"],
}


def lock(project, platform, environments):
    case = {"recipe": project.write("net.py", RECIPE).name, "writers": "*", "readers": "*"}
    project.write("matrix.yaml", json.dumps({"environments": environments, "cases": {"a": case}}))
    run = project("lock", "--platform", platform)
    assert run.status == 0, run
    suffix = f".{platform}.lock"
    files = (project.root / "images").glob(f"*{suffix}")
    return run, {file.name.removesuffix(suffix): Lock.load(file) for file in files}


@pytest.mark.parametrize(
    ("platform", "openmp", "file", "tensorflow"),
    [
        ("osx-arm64", "llvm-openmp", "libomp.dylib", "tensorflow-macos"),
        ("linux-aarch64", "libgomp", "libgomp.so.1", "tensorflow-cpu-aws"),
    ],
)
def test_common_pins_lock(new_project, platform, openmp, file, tensorflow):
    families = {name: {"versions": versions} for name, versions in PINS.items()}
    run, locks = lock(new_project(own_locks=True), platform, families)
    for name, versions in PINS.items():
        assert [locks[f"{name}-{v}"].versions[name] for v in versions] == versions
    assert {p.subdir for one in locks.values() for p in one.conda} == {platform, "noarch"}
    assert "no wheel" not in run.stderr
    assert "CUDA" not in run.stderr
    assert not [p for one in locks.values() for p in one.pypi if p.name.startswith("nvidia")]
    # There, this release is an empty wheel that depends on the real one.
    assert locks["tensorflow-2.15.0"].versions[tensorflow] == "2.15.0"
    for name in ("xgboost-3.0.5", "lightgbm-4.6.0"):
        assert openmp in (conda := [package.name for package in locks[name].conda])
        assert list_preloaded(conda, platform) == [file]


def test_a_mac_gets_the_release_that_pip_would_give_and_is_told_of_a_missing_wheel(
    new_project, monkeypatch
):
    # conda's compilers set it.
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "11.0")
    environments = {
        "open": {"packages": ["torch<=2.14.1", "xgboost==3.0.5"]},
        "old": {"packages": ["scikit-learn==0.24.2"]},
        "tensorflow": {"versions": ["2.12.0"]},
    }
    run, locks = lock(new_project(own_locks=True), "osx-arm64", environments)
    assert locks.keys() == {"open", "old"}
    assert locks["open"].versions["torch"] == "2.14.1"
    assert "llvm-openmp" in [package.name for package in locks["open"].conda]
    assert "scikit-learn 0.24.2 has no wheel for osx-arm64 and Python 3.8" in run.stderr
