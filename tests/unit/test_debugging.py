"""--verbose and --traceback, and that loading a matrix does nothing else."""

import subprocess
import sys

from crossload import config
from crossload.cli import main
from support import git

GATE = "environments: {e: {requirements: %s, ref: main}}\ndefaults: {writers: e, readers: e}\n"


def test_verbose_shows_the_programs_that_are_run(project, monkeypatch, capsys):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("CROSSLOAD_CACHE", str(project.root / "cache"))
    project.cases({"a": ""}, environments=GATE % "r.txt").write("r.txt", "numpy")
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        git(project.root, *arguments)
    assert main(["plan", "--verbose"]) == 0
    assert "crossload: git -C" in capsys.readouterr().err
    assert main(["plan"]) == 0
    assert "git" not in capsys.readouterr().err


def test_a_traceback_is_shown_only_when_it_is_asked_for(tmp_path, capsys):
    arguments = ["plan", "-f", str(tmp_path / "absent.yaml")]
    assert main(arguments) == 2
    assert "Traceback" not in capsys.readouterr().err
    assert main([*arguments, "--traceback"]) == 2
    assert "Traceback" in capsys.readouterr().err


def test_loading_a_matrix_runs_no_program_and_writes_no_file(project, monkeypatch):
    monkeypatch.setenv("CROSSLOAD_CACHE", str(project.root / "cache"))
    monkeypatch.setattr(subprocess, "Popen", None)
    project.cases({"a": ""}, environments=GATE % "uv.lock").write("uv.lock", "version = 1")
    before = set(project.root.rglob("*"))
    assert [e.name for e in config.load(project.root / "matrix.yaml").environments] == ["e"]
    assert set(project.root.rglob("*")) == before


def test_nox_lists_whole_stages_until_the_last_releases_are_locked(project):
    head = "environments: {six: {versions: {last: 2}}}\ndefaults: {writers: six, readers: six}\n"
    project.cases({"a": ""}, environments=head).write("noxfile.py", "import crossload.nox\n")
    command = [sys.executable, "-m", "nox", "--list"]
    assert "- build ->" in subprocess.check_output(command, cwd=project.root, text=True)
    assert not (project.root / "images").exists()
