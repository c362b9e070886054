"""What is past a stated limit is refused, by a process with little memory and processor time."""

import resource
import subprocess
import sys

import numpy as np
import pytest

from support import RECIPE

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
HEAD = "defaults: {recipe: recipe.py, writers: '*', readers: '*', rollback: true}\n"


def many(count, form):
    return ", ".join(form % number for number in range(count))


def capped(folder, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (15,) * 2)

    # Measuring coverage would double its processor time.
    variables = ["env", "-u", "COVERAGE_PROCESS_CONFIG", "OPENBLAS_NUM_THREADS=1"]
    command = [*variables, sys.executable, "-m", "crossload", *arguments]
    done = subprocess.run(command, cwd=folder, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 2, done
    return done.stderr


MATRICES = {
    "over the limit of 1 MiB": "#" * (2 << 20),
    "nested more than 50 deep": "[" * 1_000_000,
    "1,000,000 values once aliases are expanded": BOMB,
    "the limit is 200,000": HEAD
    + f"environments: {{numpy: {{versions: [{many(300, '1.20.%d')}]}}}}\n"
    + f"cases: {{{many(300, 'c%d: {}')}}}",
    "the limit is 2,000": HEAD
    + f"environments: {{numpy: {{versions: [{many(5000, '1.20.%d')}], "
    + f"variants: {{{many(5000, 'v%d: {threads: 2}')}}}}}}}\ncases: {{a: {{}}}}",
    "cells; the limit": HEAD
    + f"environments: {{numpy: {{versions: [{many(2000, '1.20.%d')}]}}}}\n"
    + f"cases: {{{many(30000, 'c%d: {}')}}}",
}


@pytest.mark.parametrize("said", MATRICES)
def test_a_matrix(project, said):
    project.write("recipe.py", RECIPE)
    project.write("matrix.yaml", MATRICES[said])
    assert said in capped(project.root, "plan")


@pytest.mark.parametrize(
    ("dtype", "shape", "size", "said"),
    [("<f4", (10**15,), 8, "but 8 bytes follow"), ("<U500000000", (1,), 2 * 10**9, "64 MiB")],
)
def test_an_array(tmp_path, dtype, shape, size, said):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": dtype, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.truncate(file.tell() + size)
    assert said in capped(tmp_path, "compare", "a.npy", "a.npy")
