"""Waiting for processes, and leaving none behind."""

import ctypes
import glob
import os
import select
import signal
import sys
from contextlib import suppress
from typing import List, Optional, Sequence

_PR_SET_CHILD_SUBREAPER = 36


class Exits:
    """Lets a wait for descriptors end as soon as a child does."""

    def __init__(self) -> None:
        self._wake, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._waker)

    def wait(
        self, reading: Sequence[int] = (), hang_up: Optional[int] = None, timeout: float = 3600
    ) -> bool:
        """Whether one of `reading` has data, or the other end of `hang_up` was closed."""
        poll = select.poll()
        for descriptor in (self._wake, *reading):
            poll.register(descriptor, select.POLLIN)
        if hang_up is not None:
            poll.register(hang_up, select.POLLHUP)
        ready = {descriptor for descriptor, _ in poll.poll(max(0, min(timeout, 3600)) * 1000)}
        if self._wake in ready:
            os.read(self._wake, 4096)
        return bool(ready - {self._wake})

    def close(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.close(self._wake)
        os.close(self._waker)


def adopt_orphans() -> None:
    """Descendants whose parent dies become our children, even after setsid()."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def become_step() -> None:
    os.setpgid(0, 0)
    # When memory runs out, the kernel should kill the step and not its worker.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")


def status_of(child: int) -> Optional[int]:
    """Its exit status, or minus its signal. None while it runs."""
    pid, status = os.waitpid(child, os.WNOHANG)
    if pid == 0:
        return None
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def kill_descendants(child: int) -> None:
    """Return only when every descendant is dead. Each killing hands us the next generation."""
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in _children() or [child]:
                    with suppress(OSError):
                        os.kill(pid, signal.SIGKILL)
                os.waitpid(-1, 0)


def memory_kills() -> int:
    """How many processes of this container the kernel has killed for want of memory."""
    for path in ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"):
        with suppress(OSError), open(path) as counters:
            return int(dict(line.split() for line in counters).get("oom_kill", 0))
    return 0


def _children() -> List[int]:
    found = []
    for path in glob.glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError), open(path, "rb") as stat:
            # The parent follows the name and the state. The name can hold spaces and brackets.
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(path.split("/")[2]))
    return found
