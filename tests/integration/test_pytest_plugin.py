"""`pytest --crossload` makes each cell a test."""

import json
import os
import re
import subprocess
import sys

from support import in_new_infer

KNOWN = """\
known:
  - {cells: waived/*/*/new, verdict: mismatch, reason: accepted}
  - {cells: mended/*/*/new, verdict: mismatch, reason: it was broken}
"""


def run_pytest(project, *arguments):
    command = [sys.executable, "-m", "pytest", "-v", "-ra", "-p", "no:cacheprovider"]
    # By its module, since crossload need not be installed to be tested.
    command += ["--disable-plugin-autoload", "-p", "crossload.api.pytest_plugin", *arguments]
    variables = os.environ | project.variables
    return subprocess.run(command, cwd=project.root, env=variables, capture_output=True, text=True)


def test_each_kind_of_verdict(new_project):
    shifted = in_new_infer("out['y'] = out['y'] + 1")
    recipes = dict.fromkeys(["sound", "skipped", "mended", "unselected"], "")
    recipes |= {"broken": shifted, "waived": shifted, "unwritten": "def build(): raise ValueError"}
    project = new_project().cases(recipes, {"skipped": "skip: not today"}, KNOWN)
    flags = "--crossload=matrix.yaml", "--crossload-runtime=local"
    done = run_pytest(project, *flags, "-k", "old/new and not unselected")
    assert dict(re.findall(r"^matrix.yaml::(\w+)/custom/old/new (\w+)", done.stdout, re.M)) == {
        "sound": "PASSED",
        "broken": "FAILED",
        "skipped": "SKIPPED",
        "waived": "XFAIL",
        "mended": "ERROR",
        "unwritten": "ERROR",
    }, done.stdout
    assert (done.returncode, "mismatch: y" in done.stdout) == (1, True), done.stdout
    assert len(json.loads(project.report("results.json"))["cells"]) == 6


def test_a_bad_matrix_is_an_error_only_with_the_flag(project):
    project.write("matrix.yaml", "cases: {}")
    project.write(
        "test_own.py", "import sys\ndef test_a(): assert 'crossload.core' not in sys.modules"
    )
    assert run_pytest(project).returncode == 0
    done = run_pytest(project, "--crossload=matrix.yaml")
    assert (done.returncode, "matrix.yaml:1:" in done.stdout) == (2, True)
