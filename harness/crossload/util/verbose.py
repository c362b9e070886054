"""What `--verbose` shows: the programs that are run, and why each step is run or reused."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("crossload")
log.propagate = False


@contextmanager
def log_to_stderr(is_verbose: bool) -> Iterator[None]:
    """Only crossload's own records: those of its libraries can hold whole URLs."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("crossload: %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.DEBUG if is_verbose else logging.WARNING)
    try:
        yield
    finally:
        log.removeHandler(handler)
