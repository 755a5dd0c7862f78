"""How much memory this process may use at most."""

import os
import sys
from contextlib import suppress
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ASSUMED = 8 << 30
"""In bytes, on Windows, where the limit is not looked up."""


def memory_limit() -> int:
    """In bytes, the least of the machine's memory, the container's limit and the process's limit.

    What is free just now is not asked, as it would make one run differ from the next.
    """
    if sys.platform == "win32":
        return _ASSUMED
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)
