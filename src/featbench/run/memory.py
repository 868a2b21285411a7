"""How much of this machine's memory the workers may use."""

from contextlib import suppress
from pathlib import Path

import psutil

GB = 2**30
USABLE_SHARE = 0.8
# Where a container's limit is stated, under cgroups v2 and v1.
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_memory() -> float:
    """Return, in bytes, most of the memory that is free now and within a container's limit."""
    memory = psutil.virtual_memory()
    amounts = [max(memory.available, memory.total / 2)]  # some systems report little as free
    for path in CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            amounts.append(int(Path(path).read_text()))
    return USABLE_SHARE * min(amounts)
