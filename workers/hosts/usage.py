"""Measures a process's use of the resources that a plugin can leak. Only Linux reports it."""

import os
import re
import resource
import sys
from typing import NamedTuple

from toolq import open_files

# The kernel's own limits on these are shared with the worker, or too high to protect it.
_MAX_THREADS = 4096
_MAX_FILE_DESCRIPTORS = 65_536
_STATUS_FIELDS = re.compile(rb"\nVmData:\s*(\d+).*?\nThreads:\s*(\d+)", re.DOTALL)


class Usage(NamedTuple):
    used: int
    limit: int


def measure_usage(pid: int) -> dict[str, Usage]:
    """Returns the usage by resource, with memory in KiB. It is empty if the process is gone."""
    if sys.platform != "linux":
        return {}
    try:
        descriptor = os.open(f"/proc/{pid}/status", os.O_RDONLY)
        try:
            status = os.read(descriptor, 1 << 16)
        finally:
            os.close(descriptor)
        if not (fields := _STATUS_FIELDS.search(status)):  # A zombie has no memory.
            return {}
        # Since Linux 6.2, this directory's size is its entry count.
        file_count = os.stat(f"/proc/{pid}/fd").st_size or open_files.count_of(pid)  # noqa: PTH116
        memory_limit = _get_limit(pid, resource.RLIMIT_DATA, sys.maxsize) >> 10
        thread_limit = _get_limit(pid, resource.RLIMIT_NPROC, _MAX_THREADS)
        file_limit = _get_limit(pid, resource.RLIMIT_NOFILE, _MAX_FILE_DESCRIPTORS)
    except OSError:
        return {}
    return {
        "memory": Usage(int(fields[1]), memory_limit),
        "threads": Usage(int(fields[2]), thread_limit),
        "file descriptors": Usage(file_count, file_limit),
    }


def _get_limit(pid: int, kind: int, maximum: int) -> int:
    soft_limit, _ = resource.prlimit(pid, kind)
    return maximum if soft_limit == resource.RLIM_INFINITY else min(soft_limit, maximum)
