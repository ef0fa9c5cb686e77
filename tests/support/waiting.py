"""Tests wait on state, never on time."""

import time

import psutil


def eventually(check, within=30):
    """Returns the first true value of `check`. The limit only keeps a broken test from hanging."""
    deadline = (began := time.monotonic()) + within
    while not (value := check()):
        now = time.monotonic()
        assert now < deadline, f"still {value!r} after {within} s"
        # A check that opens a connection or starts a process would else keep a core busy.
        time.sleep(min(max(0.02, 4 * (now - began)), 0.25))
        began = time.monotonic()
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
