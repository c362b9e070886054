"""A run that is killed at any moment, and two runs at once."""

import os
import random
import signal
import time

import pytest

from crossload.util.folders import remove
from support import containers, environment_images, eventually, processes_with


def duration(project):
    started = time.monotonic()
    assert project("run").status == 1
    return time.monotonic() - started


def interrupt(project, ending, seconds):
    """Gives whether the run was still going. Ctrl-C reaches the whole process group."""
    host = project.start("run")
    time.sleep(seconds)
    (os.killpg if ending == signal.SIGINT else os.kill)(host.pid, ending)
    _, said = host.communicate()
    assert host.returncode in (1, -ending, 128 + ending), said
    # Until Python has started, there is no handler of crossload's.
    assert "Traceback" not in said or seconds < 0.5, said
    return host.returncode != 1


@pytest.mark.also_in_ci
def test_five_kills(trial, request):
    test_at_seeded_moments(trial, "local", request, signal.SIGKILL, 5)


@pytest.mark.parametrize(("ending", "count"), [(signal.SIGKILL, 50), (signal.SIGINT, 10)])
def test_at_seeded_moments(trial, runtime, request, ending, count):
    one, moments = trial(runtime), random.Random(ending)
    daemon = runtime == "docker" and request.getfixturevalue("daemon")
    assert one.project("build").status == 0
    whole = duration(one.project)
    while count:
        remove(one.project.root / "artifacts")
        if interrupt(one.project, ending, moments.random() * whole):
            assert eventually(lambda: not processes_with("crossload_worker"))
            one.recovers()
            assert not daemon or eventually(lambda: not containers(daemon))
            count -= 1


@pytest.fixture
def unbuilt(trial, runtime, request, tmp_path):
    """A trial with a cache and a base image of its own, and a function that empties both."""
    one, daemon = trial(runtime), runtime == "docker" and request.getfixturevalue("daemon")
    one.project.variables["CROSSLOAD_CACHE"] = str(tmp_path)
    one.project.variables |= request.getfixturevalue("own_base") if daemon else {}

    def images():
        kinds = ("crossload/env", "crossload/conda") if daemon else ()
        return [tag for kind in kinds for tag in environment_images(daemon, kind)]

    def unbuild():
        for tag in (tag for tag in images() if tag not in before):
            daemon.api.remove_image(tag)
        remove(tmp_path)
        remove(one.project.root / "artifacts")

    before = images()
    assert one.project("lock").status == 0
    yield one, unbuild
    unbuild()


def test_during_a_build(unbuilt, runtime):
    (one, unbuild), moments = unbuilt, random.Random(0)
    whole, count = duration(one.project), 2 if runtime == "docker" else 6
    for part in range(count):
        unbuild()
        interrupt(one.project, signal.SIGKILL, (part + moments.random()) / (count + 1) * whole)
        one.recovers()
        assert eventually(lambda: not processes_with("compileall", "--no-progress"))


def test_two_runs_at_once_from_nothing(unbuilt):
    one, _ = unbuilt
    runs = [one.project.start("run") for _ in range(2)]
    said = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [1, 1]
    assert all("6 cells: 4 match, 1 mismatch, 1 load-error" in text for text in said), said
    assert len(one.artifacts()) == 3
    one.recovers("--fresh")
