"""Says what is going on, on standard error: a live display on a terminal, and lines elsewhere."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column

from crossload.util.errors import Cancelled

_QUIET_SECONDS = 5


class Progress:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._live = self._console.is_interactive
        self._display = bars.Progress(
            bars.SpinnerColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
            console=self._console,
            transient=True,
        )
        self._overall = self._display.add_task("", total=None, visible=False)
        self._mutex = threading.Lock()
        self._done = self._total = 0

    def __enter__(self) -> Self:
        if self._live:
            self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._display.stop()

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)

    def expect(self, steps: int) -> None:
        self._total += steps
        self.advance(0)

    def advance(self, steps: int) -> None:
        with self._mutex:
            self._done += steps
            text = f"{self._done} of {self._total} steps"
            self._display.update(self._overall, description=text, visible=True)

    @contextmanager
    def doing(self, label: str, slow: bool = False) -> Iterator[bars.TaskID]:
        """Show an activity. A slow one is announced, and stays on the screen once it is done."""
        if slow and not self._live:
            self.say(f"{self._count()}{label} ...")
        task = self._display.add_task(label, total=None)
        started = time.monotonic()
        ended = "failed"
        try:
            yield task
            ended = "done"
        except Cancelled:
            ended = ""
            raise
        finally:
            self._display.remove_task(task)
            if ended and (slow or not self._live):
                self.say(f"{self._count()}{label}: {ended} in {time.monotonic() - started:.1f} s")

    @contextmanager
    def transferring(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """Show a download. Call what this gives with the number of bytes so far."""
        out_of = f" of {decimal(total)}" if total else ""
        said = time.monotonic()

        def arrived(size: int) -> None:
            nonlocal said
            text = f"{label}: {decimal(size)}{out_of}"
            self._display.update(task, description=text)
            if not self._live and time.monotonic() > said + _QUIET_SECONDS:
                said = time.monotonic()
                self.say(text)

        with self.doing(label + (f" ({decimal(total)})" if total else ""), slow=True) as task:
            yield arrived

    def _count(self) -> str:
        counted = self._total and not self._live
        return f"[{self._done:>{len(str(self._total))}}/{self._total}] " if counted else ""
