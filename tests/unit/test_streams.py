"""What crossload prints cannot fail a run, leak a password or command a CI server."""

import os
import subprocess
import sys

import numpy as np
import pytest

from crossload.cli import main
from crossload.util.credentials import has_misplaced_login, redact, strip_credentials
from crossload.util.streams import guard_streams

COMPARE = [sys.executable, "-m", "crossload", "compare", "a.npz"]


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    """a.npz and b.npz, which differ in an output of this name."""
    monkeypatch.chdir(tmp_path)

    def outputs(name):
        np.savez("a.npz", **{name: np.array([1.0, 2.0])})
        np.savez("b.npz", **{name: np.array([1.0, 3.0])})

    return outputs


@pytest.mark.parametrize(
    "name", ["y\n::error::x", "::add-mask::x", "y\r::stop-commands::x", "##vso[task.complete]"]
)
def test_an_outputs_name_starts_no_command(outputs, capsys, name):
    outputs(name)
    assert main(["compare", "a.npz", "b.npz"]) == 1
    said = capsys.readouterr().out
    assert not any(line.lstrip().startswith("::") for line in said.splitlines())
    assert "##vso[" not in said


@pytest.mark.parametrize("shell", ["{} >&-", "{} | true", "PYTHONIOENCODING=ascii {}"])
@pytest.mark.parametrize(("other", "status"), [("a.npz", 0), ("b.npz", 1)])
def test_the_status_is_the_verdicts_whatever_the_output_is(outputs, shell, other, status):
    outputs("模型")
    line = shell.format(f'"$@" {other}')
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line, "-", *COMPARE], capture_output=True
    )
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize("password", ["s3cret", "s3/cret+Q==", "s3#cret", "s3?cret", "s3@cret"])
@pytest.mark.parametrize("scheme", ["https://", ""])
def test_no_password_is_printed(capsys, scheme, password):
    with guard_streams():
        print(f"cannot fetch `{scheme}ci:{password}@index.test/simple`: 401")
    assert capsys.readouterr().out == f"cannot fetch `{scheme}***@index.test/simple`: 401\n"


@pytest.mark.parametrize(
    ("url", "is_misplaced"),
    [
        ("https://ci:s3/cret@index.test/simple", True),
        ("https://ci:s3#cret@index.test/simple", True),
        ("https://ci:s3?cret@index.test:8080/simple", True),
        ("ci:s3cret@index.test/simple", True),
        ("https://ci:s3%2Fcret@index.test/simple", False),
        ("https://index.test:8080/models/a@v2.onnx", False),
        ("file:///data/a@b/simple", False),
    ],
)
def test_a_login_that_a_parser_would_cut_up_is_known(url, is_misplaced):
    assert has_misplaced_login(url) == is_misplaced


def test_what_is_no_credential_stays():
    for text in ("write to ann@example.test", "inhouse @ file:///data/a@b/c.whl", "x: a @ b"):
        assert redact(text) == text
    assert strip_credentials("https://ci:pw@a.test/m@2.pkl?sig=1") == "https://a.test/m@2.pkl"


def test_a_cache_that_cannot_be_made_names_its_setting(project):
    project.cases({"a": ""})
    project.variables["CROSSLOAD_CACHE"] = os.path.join(os.devnull, "cache")
    run = project("run")
    assert (run.status, "Set CROSSLOAD_CACHE" in run.stdout + run.stderr) == (3, True)
