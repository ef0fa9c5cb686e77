"""A process's limit on open files. A run that waits for the model holds two: both are sockets."""

import os
import resource
from contextlib import suppress

_ENOUGH = 1 << 20
_NEARLY_ALL = 0.95


def raise_the_limit() -> None:
    """As far as the system allows. The usual one is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _ENOUGH if hard == resource.RLIM_INFINITY else min(hard, _ENOUGH)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def are_running_out(promised: int) -> bool:
    """By the number that may soon be open, or by those that are: all below the lowest free one."""
    try:
        os.close(lowest_free := os.open(os.devnull, os.O_RDONLY))
    except OSError:
        return True
    return max(promised, lowest_free) >= _NEARLY_ALL * limit()


def count_of(pid: int) -> int:
    """Zero if the process is gone, or the system isn't Linux."""
    try:
        return len(os.listdir(f"/proc/{pid}/fd"))  # noqa: PTH208 - Paths take ten times as long.
    except OSError:
        return 0
