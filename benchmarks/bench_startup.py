"""`crossload --help`, against a Python that does nothing."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import CROSSLOAD, command, in_turns


def measure(folder: Path) -> Iterator[str]:
    nothing = partial(command, sys.executable, "-c", "pass")
    own, bare = (c.seconds for c in in_turns(21, partial(command, CROSSLOAD, "--help"), nothing))
    yield f"{own - bare:.3f} s more than `python -c pass` ({own:.3f} s against {bare:.3f} s)"
