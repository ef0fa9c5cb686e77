"""Drops the privileges with which a host could bypass its mounts and its Landlock domain."""

import ctypes
import os
from enum import IntEnum

from workers.runtime.confinement.libc import call_libc

_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522


class _RootCapability(IntEnum):
    """What a plugin of root's needs for other users' files, subprocesses and the network."""

    CHOWN = 0
    DAC_OVERRIDE = 1
    FOWNER = 3
    FSETID = 4
    KILL = 5
    SETGID = 6
    SETUID = 7
    NET_BIND_SERVICE = 10
    NET_RAW = 13


def drop_privileges(*, keeps_root_capabilities: bool) -> None:
    """No program that this process executes can gain any back, so `sudo` fails."""
    is_kept = keeps_root_capabilities and os.geteuid() == 0
    kept_mask = sum(1 << capability for capability in _RootCapability) if is_kept else 0
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    # The effective, permitted and inheritable sets of capabilities 0 to 31, then of 32 to 63.
    sets = (ctypes.c_uint32 * 6)()
    call_libc("capget", header, sets)
    sets[:] = [sets[0] & kept_mask, sets[1] & kept_mask, 0, 0, 0, 0]
    call_libc("capset", header, sets)
    call_libc("prctl", _PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
