"""Ties processes to their parents. Only Linux has the means; elsewhere process groups must do."""

import ctypes
import os
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: None


def die_with_parent(by: signal.Signals = signal.SIGKILL) -> None:
    _prctl(_PR_SET_PDEATHSIG, by, 0, 0, 0)


def adopt_orphans() -> None:
    """Descendants whose parent dies become this process's children, so none gets out of reach."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> list[int]:
    me = os.getpid()
    return [pid for pid, _, parent in _processes() if parent == me]


def zombies_by_parent() -> Counter[int]:
    return Counter(parent for _, state, parent in _processes() if state == b"Z")


def find_descendants(ancestor: int) -> list[int]:
    children_by_parent = defaultdict(list)
    for pid, _, parent in _processes():
        children_by_parent[parent].append(pid)
    descendants = children_by_parent.pop(ancestor, [])
    for pid in descendants:  # The loop also visits those that it adds.
        descendants += children_by_parent.pop(pid, [])
    return descendants


def _processes() -> Iterator[tuple[int, bytes, int]]:
    """Each one's id, state and parent."""
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            state, parent, *_ = stat.read_bytes().rpartition(b")")[2].split()
            yield int(stat.parent.name), state, int(parent)


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def how_it_ended(exit_code: int) -> str:
    if exit_code < 0:
        return f"was ended by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    return f"exited with status {exit_code}"
