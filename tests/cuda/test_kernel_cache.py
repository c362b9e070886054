"""What the driver compiles in one step is there for the next. A recipe plays the driver."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from crossload import cli
from crossload.environments.lock import Lock
from crossload.execution import pool
from crossload.runtimes import containers
from crossload.runtimes.base import Access
from crossload.runtimes.cuda_paths import kernel_cache
from crossload.runtimes.gpus import Gpu
from crossload.util.folders import remove

RECIPE = """
def build():
    import tempfile
    folder = os.environ["CUDA_CACHE_PATH"]
    tempfile.mkstemp(dir=folder)
    raise ValueError("%d kernels" % len(os.listdir(folder)))
"""
pytestmark = pytest.mark.usefixtures("no_device")


@pytest.fixture
def kernels_seen(new_project, monkeypatch):
    """Runs two cases in a new project, with a worker that is started as one on a GPU is."""
    monkeypatch.setattr(pool, "Access", lambda _, network: Access(Gpu("0"), network))
    monkeypatch.setenv("CROSSLOAD_CACHE", new_project().variables["CROSSLOAD_CACHE"])
    made = set()

    def kernels_seen(runtime):
        project = new_project().cases(dict.fromkeys("ab", RECIPE))
        monkeypatch.chdir(project.root)
        cli.main(["run", "--runtime", runtime, "--jobs", "1", "--reader", "old"])
        made.add(kernel_cache(runtime, Lock.load(*Path("images").glob("old.*"))))
        cells = json.loads(project.report("results.json"))["cells"]
        return sorted(cell["message"].partition("ValueError: ")[2][:9] for cell in cells)

    yield kernels_seen
    for folder in made:
        remove(folder)


def test_kernels_last_between_steps_and_runs(kernels_seen, runtime):
    assert kernels_seen(runtime) == ["1 kernels", "2 kernels"]
    assert kernels_seen(runtime) == ["3 kernels", "4 kernels"]


@pytest.mark.usefixtures("daemon")
def test_they_last_between_steps_where_folders_cannot_be_mounted(kernels_seen, monkeypatch):
    usual = containers.confinement_for
    monkeypatch.setattr(
        containers, "confinement_for", lambda info: replace(usual(info), can_share_folders=False)
    )
    assert kernels_seen("docker") == ["1 kernels", "2 kernels"]
