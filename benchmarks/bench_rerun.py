"""The default matrix with nothing changed."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import CROSSLOAD, ROOT, against, command, in_turns


def measure(folder: Path) -> Iterator[str]:
    flags = ["--locked", "--runtime", "docker", "--artifacts", folder]
    run = partial(command, CROSSLOAD, "run", *flags, cwd=ROOT)
    run()
    fresh = run("--fresh")
    (again,) = in_turns(5, run)
    yield against(again, fresh, "--fresh")
