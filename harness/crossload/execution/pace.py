"""Decides whether a queue is long enough to be worth one more worker."""

import time
from dataclasses import dataclass, field


@dataclass
class Pace:
    """How long one kind of worker has taken in this run, to start and for a step."""

    start_seconds: float = 0.0
    _steps: int = 0
    _seconds: float = 0.0
    _last_end: float = field(default_factory=time.monotonic)

    def note_step(self, seconds: float) -> None:
        self._steps += 1
        self._seconds += seconds
        self._last_end = time.monotonic()

    def needs_help(self, waiting: int, workers: int) -> bool:
        """Whether steps would still be waiting when another worker was ready.

        Until one has ended, a step is taken to be as long as a start.
        """
        if not self._steps:
            return waiting > 1
        # The step that is running may be far longer than those before it.
        each = max(self._seconds / self._steps, time.monotonic() - self._last_end)
        return (waiting - 1) * each / workers >= self.start_seconds
