"""What a step can reach, and what is left when it or the host dies."""

import signal

import pytest

from support import containers, eventually, in_new_load, processes_with

LOOKS_AROUND = """
def load(path):
    assert os.listdir("/sys/class/net") == ["lo"]
    assert os.getuid() == {uid}
    for folder in ("/", "/opt/env", "/worker", "/in"):
        assert os.statvfs(folder).f_flag & os.ST_RDONLY, folder
    found = [os.path.join(at, name) for top in ("/in", "/out", "/tmp")
             for at, _, names in os.walk(top) for name in names if name.endswith(".npy")]
    assert found == ["/in/inputs/0.npy"], found
    return sound_load(path)
"""


def test_a_container_has_no_network_no_writable_root_and_no_reference(new_project, daemon):
    project = new_project("docker")
    run = project.cases({"a": LOOKS_AROUND.format(uid=project.root.stat().st_uid)})("run")
    assert run.status == 0, run


def test_a_step_finds_none_of_another_cases_files(new_project, daemon):
    litters = in_new_load(
        "for folder in ('/tmp', '/out', '/dev/shm', '.'):",
        "    open(folder + '/private-litter', 'w').close()",
    )
    looks = in_new_load(
        "for top in ('/in', '/out', '/tmp', '/dev', '/worker'):",
        "    assert not [n for _, _, names in os.walk(top) for n in names if 'private' in n]",
    )
    project = new_project("docker").cases({"a": litters, "b": looks}, {"a": "files: private.csv"})
    project.write("private.csv", "")
    run = project("run", "--jobs", "1")
    assert run.status == 0, run
    assert run.stderr.index("read a/custom/old/new") < run.stderr.index("read b/custom/old/new")


def test_a_step_gets_none_of_the_hosts_variables(new_project, runtime):
    project = new_project(runtime).cases({"a": "assert 'API_TOKEN' not in os.environ"})
    project.variables |= {"API_TOKEN": "secret"}
    assert project("run").status == 0


def test_running_out_of_memory_costs_one_cell(new_project, daemon):
    greedy = in_new_load("kept = [np.ones(1 << 24) for _ in range(16)]")
    run = new_project("docker").cases({"a": greedy, "b": ""})("run", "--jobs", "1")
    assert (run.status, run.verdicts["b/custom/old/new"]) == (1, "match")
    cell = run.cells["a/custom/old/new"]
    assert cell["verdict"] == "crash"
    assert "ran out of memory" in cell["message"]
    assert not containers(daemon)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=lambda s: s.name)
def test_nothing_outlives_the_host(new_project, runtime, ending, request):
    hang = "import subprocess; subprocess.call(['sleep', '987652'], start_new_session=True)"
    project = new_project(runtime).cases({"a": in_new_load(hang)})
    host = project.start("run")
    assert eventually(lambda: processes_with("987652"), seconds=300)
    host.send_signal(ending)
    host.communicate()
    assert host.returncode == (130 if ending == signal.SIGINT else -9)
    assert eventually(lambda: not processes_with("987652", "crossload_worker"))
    if runtime == "docker":
        assert eventually(lambda: not containers(request.getfixturevalue("daemon")))
    # The cell that was cut short has no verdict of its own, and the artifact is whole.
    run = project("report")
    assert run.verdicts["a/custom/old/new"] == "env-error"
    assert not [path for path in (project.root / "artifacts/.scratch").iterdir() if path.is_dir()]
