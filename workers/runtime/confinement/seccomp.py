"""Denies a sandboxed host the system calls whose effects Landlock doesn't restrict."""

import errno
import socket
from collections.abc import Iterator
from contextlib import suppress

import seccompy

_X32_SYSCALL_BIT = 0x40000000
_SOCKET_TYPE_MASK = 0xF
_ALWAYS_DENIED = (
    *("io_uring_setup", "io_uring_enter", "io_uring_register"),  # It can create sockets.
    *("add_key", "keyctl", "request_key"),
    *("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"),
    *("msgget", "msgsnd", "msgrcv", "msgctl"),
)
_METADATA_CHANGES = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "fchownat", "lchown"),
    *("utime", "utimes", "futimesat", "utimensat", "setxattr", "lsetxattr", "fsetxattr"),
    *("setxattrat", "removexattr", "lremovexattr", "fremovexattr", "removexattrat"),
)


def is_supported() -> bool:
    with suppress(OSError):
        return bool(seccompy.audit_arch()) and seccompy.supported()
    return False


def filter_syscalls(
    *, allows_network: bool, allows_unix_sockets: bool, allows_metadata_changes: bool
) -> None:
    syscall_filter = seccompy.Filter()
    families = [socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK] if allows_network else []
    for family in [*families, socket.AF_UNIX] if allows_unix_sockets else families:
        syscall_filter.allow("socket", args={0: family})
    # asyncio needs a stream pair. One end of a datagram pair could send to any path.
    for socket_type in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        is_of_type = seccompy.ArgCmp(1, seccompy.CmpOp.MASKED_EQ, socket_type, _SOCKET_TYPE_MASK)
        syscall_filter.allow("socketpair", args=[is_of_type])
    syscall_filter.allow("prlimit64", args={0: 0})  # A limit on another process can kill it.

    denied_names = ["socket", "socketpair", "prlimit64", *_ALWAYS_DENIED]
    if not allows_metadata_changes:
        denied_names += _METADATA_CHANGES
    for number in _get_syscall_numbers(denied_names):
        syscall_filter.errno(number, errno.EPERM)
    syscall_filter.load()


def _get_syscall_numbers(names: list[str]) -> Iterator[int]:
    """Yields each one's number in the native ABI and in x32, which has the same architecture id."""
    for name in names:
        with suppress(ValueError):  # Arm has only the newer calls.
            number = seccompy.syscall_nr(name)
            yield from (number, number | _X32_SYSCALL_BIT)
