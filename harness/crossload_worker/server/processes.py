"""Waiting for processes, and leaving none behind."""

import ctypes
import glob
import mmap
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Dict, Optional, Sequence

_PR_SET_CHILD_SUBREAPER = 36


class Exits:
    """Lets a wait for descriptors end as soon as a child does."""

    def __init__(self) -> None:
        self._wake, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._waker)

    def wait(self, reading: Sequence[int], timeout: float = 3600) -> bool:
        """Whether one of `reading` has data, or is at its end."""
        ready = set(select.select([self._wake, *reading], [], [], max(0, min(timeout, 3600)))[0])
        if self._wake in ready:
            os.read(self._wake, 4096)
        return bool(ready - {self._wake})

    def close(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.close(self._wake)
        os.close(self._waker)


class RunningStep:
    """Its pid, or 0, in memory that forks share. Only Linux hands the guard an orphaned step."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 4)

    @property
    def pid(self) -> int:
        return int.from_bytes(self._memory[:], sys.byteorder)

    @pid.setter
    def pid(self, value: int) -> None:
        self._memory[:] = value.to_bytes(4, sys.byteorder)


def adopt_orphans() -> None:
    """Descendants whose parent dies become our children, even after setsid()."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def become_step(running: RunningStep) -> None:
    # In this order, the guard finds it either in the server's group or by its pid.
    running.pid = os.getpid()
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


def kill_tree(top: int) -> None:
    """Kill a process that still runs, those below it, and the groups that any of them lead."""
    parents = _list_parents()
    found = [top]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid and child != top]
    for pid in found:
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
        kill_group(pid)


def kill_group(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)


def kill_children() -> None:
    """Return only when all are dead. On Linux, each killing hands us the next generation."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                children = [pid for pid, parent in _list_parents().items() if parent == os.getpid()]
                if not children:
                    return
                for pid in children:
                    with suppress(OSError):
                        os.kill(pid, signal.SIGKILL)
                os.waitpid(-1, 0)


def memory_kills() -> int:
    """How many processes of this container the kernel has killed for want of memory."""
    for path in ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"):
        with suppress(OSError), open(path) as counters:
            return int(dict(line.split() for line in counters).get("oom_kill", 0))
    return 0


def _list_parents() -> Dict[int, int]:
    """Each process's parent. macOS has no /proc, and a slim image has no ps."""
    return _read_proc() if sys.platform == "linux" else _ask_ps()


def _read_proc() -> Dict[int, int]:
    found = {}
    for path in glob.glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError), open(path, "rb") as stat:
            # The parent follows the name and the state. The name can hold spaces and brackets.
            found[int(path.split("/")[2])] = int(stat.read().rpartition(b")")[2].split()[1])
    return found


def _ask_ps() -> Dict[int, int]:
    command = ["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="]
    with suppress(OSError), subprocess.Popen(command, stdout=subprocess.PIPE) as ps:
        rows = (line.split() for line in ps.communicate()[0].splitlines())
        return {int(pid): int(parent) for pid, parent in rows if int(pid) != ps.pid}
    return {}
