"""A large model is neither copied for each cell nor held by the host."""

import json
import re
import sys

import pytest

from crossload.util.folders import remove

READS = """
def load(path):
    with open(path + "/large", "rb") as file:
        assert file.read(1) == b"\\0"
    print(os.stat(path + "/large").st_nlink, os.stat(path + "/large").st_ctime_ns)
    if os.environ["KIND"] == "3" and os.access(path + "/large", os.W_OK):
        with open(path + "/large", "r+b") as file:
            file.write(b"!")
    return sound_load(path)
"""
SAVES = """
def save(model, path):
    sound_save(model, path)
    with open(path + "/large", "wb") as file:
        file.truncate({size})
"""
# The kernel's own mark: getrusage would start from the peak of pytest's process.
TELLS_ITS_PEAK = """
import sys
from crossload.cli import main

status = main()
print(open("/proc/self/status").read(), file=sys.stderr)
sys.exit(status)
"""


@pytest.mark.parametrize("size", [9 << 20, pytest.param(2 << 30, marks=pytest.mark.thorough)])
def test_five_cells_share_a_copy_until_one_harms_it(new_project, runtime, size):
    variants = {kind: {"variables": {"KIND": kind}} for kind in "12345"}
    head = f"environments: {{e: {{packages: numpy==2.2.6, variants: {variants}}}}}\n"
    recipes, settings = (
        {"a": SAVES.format(size=size) + READS},
        {"a": "writers: e-1, readers: 'e-*'"},
    )
    project = new_project(runtime).cases(recipes, settings, environments=head)
    project.program = [sys.executable, "-c", TELLS_ITS_PEAK]
    run = project("run", "--jobs", "1")
    assert run.status == 0, run
    assert int(re.search(r"VmHWM:\s*(\d+) kB", run.stderr)[1]) < 300 << 10
    reads = project.root.glob("artifacts/outcomes/a/*/*/e-*/*/manifest.json")
    logs = [json.loads(path.read_bytes())["log"].split() for path in reads]
    # Locally the third cell can write to its copy, and then there is a new one.
    copies = {"docker": 1, "local": 2}[runtime]
    assert ([links for links, _ in logs], len({made for _, made in logs})) == (["1"] * 5, copies)
    assert project("run").status == 0
    remove(project.root / "artifacts")
