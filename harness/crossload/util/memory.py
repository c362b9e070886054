"""How much memory this process and its children may take."""

import os
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
# What a worker is reckoned to take, with its framework and a small model.
BYTES_FOR_A_WORKER = 2 << 30


def memory_limit() -> int:
    """In bytes: the machine's, or less in a container or a CI job that has a limit."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers)
            own = Path(group.lstrip("/"))
            for level in (own, *own.parents) if name else ():
                with suppress(OSError, ValueError):
                    limits.append(int((_CGROUPS / controllers / level / str(name)).read_text()))
    return min(limits)
