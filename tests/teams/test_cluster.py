"""--scheduler, with a Dask scheduler and workers that are processes on loopback."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client

from crossload.util.folders import remove
from servers import free_port
from support import (
    eventually,
    fake_gpus,
    in_new_infer,
    in_new_load,
    make_wheel,
    processes_with,
)

RECIPES = {
    "sound": "",
    "off": in_new_infer("out['y'] += 1"),
    "raises": in_new_load("1 / 0"),
    "dies": in_new_load("os.abort()"),
    "links": "def save(model, path):\n    os.symlink('/etc/passwd', path + '/model.npz')",
    "listed": in_new_load("assert open('data/note.txt').read() == 'here'"),
    "empty": in_new_load("os.listdir(path + '/assets')")
    + "def save(model, path):\n    sound_save(model, path)\n    os.mkdir(path + '/assets')",
}


class Dask:
    def __init__(self, stack, folder, variables):
        self._stack, self._folder, self._variables = stack, folder, variables
        port = free_port()
        self.address, self.workers = f"tcp://127.0.0.1:{port}", {}
        self._start("scheduler", "--port", port, "--dashboard-address", "127.0.0.1:0")
        self._client = stack.enter_context(Client(self.address, set_as_default=False))

    def add(self, name, *flags, **variables):
        flags = [self.address, "--name", name, "--nthreads", 1, "--no-nanny", *flags]
        self.workers[name] = self._start("worker", *flags, **variables)
        self._client.wait_for_workers(sum(w.poll() is None for w in self.workers.values()), 60)

    def _start(self, role, *flags, **variables):
        command = [sys.executable, "-m", "dask", role, "--host", "127.0.0.1", "--no-dashboard"]
        variables = os.environ | self._variables | variables
        process = subprocess.Popen(
            [*command, *map(str, flags)],
            env={name: value for name, value in variables.items() if value is not None},
            cwd=self._folder,
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@pytest.fixture
def dask(new_project, s3, tmp_path):
    # So that a step stays where it was sent.
    steady = {"DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING": "False"}
    with ExitStack() as stack:
        yield Dask(stack, tmp_path, new_project().variables | s3.variables | steady)
    remove(tmp_path)


def test_two_workers_give_the_verdicts_of_one_process(new_project, runtime, dask, s3):
    alone, spread = (
        new_project(runtime).cases(RECIPES, {"listed": "files: data"}) for _ in range(2)
    )
    for project in (alone, spread):
        project.write("data/note.txt", "here")
    dask.add("one")
    dask.add("two")
    spread.variables |= s3.variables
    bucket = s3.new_bucket()
    flags = ["--scheduler", dask.address, "--store", f"s3://{bucket}"]
    expected, run = alone("run"), spread("run", *flags)
    assert (run.status, run.verdicts) == (1, expected.verdicts)
    assert len(set(run.verdicts.values())) == 5
    assert not run.started_a_worker
    assert s3.keys(bucket) == []
    assert not processes_with("crossload_worker")
    again = spread("run", *flags, "--case", "sound")
    assert all(cell["cached"] for cell in again.cells.values())


def test_a_lost_workers_steps_run_again(new_project, dask, tmp_path):
    once = in_new_load(
        f"if not os.path.exists({str(tmp_path / 'killed')!r}):",
        "    import subprocess; subprocess.call(['sleep', '987653'])",
    )
    project = new_project().cases({"a": "", "b": once, "c": RECIPES["off"], "d": ""})
    dask.add("one")
    dask.add("two")
    running = project.start("run", "--scheduler", dask.address)
    (sleeper, *_) = eventually(lambda: processes_with("987653"), 300)
    (tmp_path / "killed").touch()
    above = {parent.pid for parent in sleeper.parents()}
    (victim,) = (worker for worker in dask.workers.values() if worker.pid in above)
    victim.kill()
    running.communicate()
    assert eventually(lambda: not processes_with("987653"))
    verdicts = project("report").verdicts
    assert (running.returncode, verdicts.pop("c/custom/old/new")) == (1, "mismatch")
    assert list(verdicts.values()) == ["match"] * 7


def test_steps_go_to_the_worker_that_has_their_environment(new_project, dask, tmp_path):
    project = new_project().cases(dict.fromkeys("abcd", ""))
    for name, role in (("old", "--writer"), ("new", "--reader")):
        project.variables["CROSSLOAD_CACHE"] = cache = str(tmp_path / name)
        assert project("build", role, name).status == 0
        dask.add(name, CROSSLOAD_CACHE=cache)
    assert project("run", "--scheduler", dask.address).status == 0
    assert len(list(tmp_path.glob("*/environments/*"))) == 2


@pytest.mark.also_in_ci
def test_a_local_wheel_travels_and_an_interpreter_stays(new_project, dask):
    environments = f"""\
environments:
  here: {{interpreter: {sys.executable}}}
  nightly: {{requirements: r.txt, variables: {{ROLE: new}}}}
defaults: {{writers: here, readers: nightly}}
"""
    recipe = in_new_load("import inhouse", "model['head'] += inhouse.BIAS")
    project = new_project(own_locks=True).cases({"a": recipe}, environments=environments)
    project.write("r.txt", "numpy==2.2.6\n../inhouse-1.0-py3-none-any.whl")
    project.write("../inhouse-1.0-py3-none-any.whl", "").write_bytes(make_wheel("BIAS = 3"))
    dask.add("one")
    run = project("run", "--scheduler", dask.address)
    assert run.by_reader == {"here": "match", "nightly": "mismatch"}
    assert project("run", "--scheduler", dask.address).cells["a/custom/here/nightly"]["cached"]
    assert ("start here" in run.stderr, "start nightly" in run.stderr) == (True, False)


def test_cuda_steps_go_to_workers_with_a_gpu(new_project, dask, tmp_path):
    environments = "environments: {onnxruntime: {versions: 1.32.0, devices: [cpu, cuda]}}\n"
    environments += "defaults: {writers: onnxruntime-1.32.0, readers: '*-cuda'}\n"
    says = "if os.environ['CUDA_VISIBLE_DEVICES'] != '-1':\n"
    says += "    raise ValueError(os.environ['CUDA_VISIBLE_DEVICES'])"
    project = new_project(own_locks=True).cases({"a": says}, environments=environments)
    flags = ["--scheduler", dask.address, "--reader", "*-cuda"]
    dask.add("plain", PATH=fake_gpus(tmp_path, 0))
    run = project("run", *flags)
    assert run.by_reader == {"onnxruntime-1.32.0-cuda": "skipped"}
    assert "--resources GPU=1" in run.stdout
    (tmp_path / "gpu").mkdir()
    path = fake_gpus(tmp_path / "gpu", 1)
    dask.add("gpu", "--resources", "GPU=1", PATH=path, CUDA_VISIBLE_DEVICES=None)
    assert "ValueError: GPU-aa0" in project("run", *flags).stdout


def test_a_scheduler_that_is_not_there(new_project):
    project = new_project().cases({"a": ""})
    project.variables["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "1s"
    run = project("run", "--scheduler", f"127.0.0.1:{free_port()}")
    assert (run.status, "Cannot reach the scheduler" in run.stderr) == (3, True)
