"""`crossload compare` on two 512 MiB float32 tensors."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import CROSSLOAD, against, command, in_turns

# In a process of its own, since a child's peak memory starts from its parent's. Every value is a
# little off, so that no chunk is simply equal, and most are off by more than atol alone allows.
MAKE = """
import numpy as np
expected = np.random.default_rng(0).standard_normal(1 << 27, np.float32) * 100
np.save("expected.npy", expected)
np.save("actual.npy", expected * np.float32(1 + 1e-6))
"""
NUMPY = """
import numpy as np
np.testing.assert_allclose(np.load("actual.npy"), np.load("expected.npy"), rtol=1e-5, atol=1e-5)
"""
READ = """
buffer = bytearray(1 << 18)
for name in ("actual.npy", "expected.npy"):
    with open(name, "rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
"""


def measure(folder: Path) -> Iterator[str]:
    python = partial(command, sys.executable, "-c", cwd=folder)
    python(MAKE)
    compare = partial(command, CROSSLOAD, "compare", "expected.npy", "actual.npy", cwd=folder)
    own, numpy, reading = in_turns(5, compare, partial(python, NUMPY), partial(python, READ))
    yield against(own, numpy, "assert_allclose")
    yield against(own, reading, "reading the files")
