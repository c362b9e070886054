"""What a bare pin gets, when the catalogue has never seen it or its default build needs CUDA."""

import json

import pytest
from packaging.version import Version

from crossload import config
from crossload.environments.locks import LockStore


@pytest.fixture
def lock(new_project):
    def lock(*packages):
        project = new_project(own_locks=True)
        environments = f"environments: {{e: {{packages: {json.dumps(packages)}}}}}\n"
        project.cases({"a": ""}, {"a": "writers: e, readers: e"}, environments=environments)
        assert (run := project("lock")).status == 0, run
        (environment,) = config.load(project.root / "matrix.yaml").environments
        return LockStore(project.root).current(environment)

    return lock


def names(lock):
    return {package.name for package in (*lock.pypi, *lock.conda)}


@pytest.mark.parametrize(
    ("pin", "python", "numpy_before"),
    [("statsmodels==0.12.2", "3.9", "1.22"), ("scikit-learn==1.6.1", "3.12", "2.3")],
)
def test_python_comes_from_its_wheels_and_dependencies_from_its_day(
    lock, pin, python, numpy_before
):
    versions = lock(pin).versions
    assert Version(versions["python"]) < Version(f"{python}.99")
    assert Version(versions["numpy"]) < Version(numpy_before)


@pytest.mark.parametrize(
    ("pin", "build"),
    [
        ("torch==2.6.0", "pytorch"),
        ("torch==2.6.0+cpu", "pytorch"),
        ("tensorflow==2.18.1", "tensorflow-cpu"),
        ("xgboost==3.0.5", "xgboost-cpu"),
    ],
)
def test_cpu_builds(lock, pin, build):
    locked = names(lock(pin))
    assert build in locked
    assert not any(name.startswith(("nvidia", "cuda")) for name in locked)


def test_cuda_when_it_is_asked_for(lock):
    assert {"tensorflow", "nvidia-cudnn-cu12"} <= names(lock("tensorflow[and-cuda]==2.18.1"))
