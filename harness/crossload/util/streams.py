"""Standard output and error that cannot fail a run, leak a password or command a CI server."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from crossload.util.credentials import redact

# GitHub acts on `::` at the start of a line, and on `##[`. Azure and TeamCity act on the others.
_COMMANDS = re.compile(r"^([^\S\n]*:)(?=:)|(#)(?=#(?:vso|teamcity)?\[)", re.MULTILINE)


@contextmanager
def guard_streams() -> Iterator[None]:
    out, err = (cast(TextIO, _Guarded(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        finally:
            out.flush()


class _Guarded:
    """A stream that may be closed, or lose its reader. What cannot be said is dropped."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or open(os.devnull, "w")  # noqa: SIM115

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        safe = _COMMANDS.sub(r"\1\2 ", redact(text))
        encoding = self._stream.encoding or "utf-8"
        with self._surviving_a_closed_pipe():
            self._stream.write(safe.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        with self._surviving_a_closed_pipe():
            self._stream.flush()

    @contextmanager
    def _surviving_a_closed_pipe(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:  # As in `crossload run | head`, whose reports are still wanted.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
