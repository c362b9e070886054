"""A large model is neither copied for each cell nor held by the host."""

import json
import re
import sys

import numpy as np
import pytest

from crossload.util.folders import remove
from support import write_wheel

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
# While it is unpickled, it says how many names its file has.
COUNTS_NAMES = """
import glob, os

class Rule:
    def __setstate__(self, state):
        files = (os.stat(path) for path in glob.glob("/proc/self/fd/*") if os.path.exists(path))
        print(*(file.st_nlink for file in files if file.st_size > len(state)))

    def predict(self, rows):
        return rows * 2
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


@pytest.mark.thorough_in_docker
def test_a_built_in_loader_reads_the_stored_file_itself(new_project, runtime):
    project = new_project(runtime, own_locks=True)
    wheel = write_wheel(project, "counting", "1.0", {"counting.py": COUNTS_NAMES})
    state = b"B" + (size := 9 << 20).to_bytes(4, "little") + bytes(size)
    project.write("helper.py", "")
    (project.root / "model.pkl").write_bytes(b"\x80\x03ccounting\nRule\n)R" + state + b"b.")
    np.save(project.root / "rows.npy", [[1.0, 2.0], [3.0, 5.0]])
    variants = {kind: {"variables": {"KIND": kind}} for kind in "123"}
    case = {"model": "model.pkl", "inputs": "rows.npy", "writers": "e-1", "readers": "e-*"}
    matrix = {
        "environments": {"e": {"packages": ["numpy==2.2.6", wheel], "variants": variants}},
        "cases": {"plain": case, "with-code": case | {"code": "helper.py"}},
    }
    project.write("matrix.yaml", json.dumps(matrix))
    assert project("run", "--jobs", "1").status == 0
    for name, names in (("plain", "2"), ("with-code", "1")):
        reads = project.root.glob(f"artifacts/outcomes/{name}/*/*/e-*/*/manifest.json")
        assert [json.loads(path.read_bytes())["log"].strip() for path in reads] == [names] * 3
    assert [path.stat().st_nlink for path in project.root.rglob("model.pkl")] == [1] * 3
    assert project("run", "--fresh").status == 0
