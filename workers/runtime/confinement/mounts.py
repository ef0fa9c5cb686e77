"""A private mount namespace, which the zygote manages and all of its hosts share."""

import ctypes
import os
import stat
import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from workers.runtime.confinement.libc import call_libc

# These syscall numbers are the same on every architecture. glibc wraps them only from 2.36.
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH = 0x1, 0x4
_MOUNT_ATTR_RDONLY, _MOUNT_ATTR_NODEV = 0x1, 0x4
_MS_RDONLY, _MS_REC, _MS_SLAVE = 0x1, 0x4000, 0x80000
_ROOT, _NULL_DEVICE = Path("/"), Path(os.devnull)


def find_namespace_error() -> str | None:
    """Returns why this process can't have a mount namespace, or None if it can.

    A child process tries, because AppArmor lets `unshare` succeed and then denies every mount,
    and a process can't leave the user namespace again.
    """
    if (pid := os.fork()) == 0:
        try:
            MountNamespace()
            with _clone_tree(_NULL_DEVICE) as tree:
                _set_attributes(tree, _MOUNT_ATTR_RDONLY)
            pin_directories([])
        except OSError as error:
            os._exit(error.errno or 1)
        os._exit(0)
    error_number = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return os.strerror(error_number) if error_number else None


class MountNamespace:
    def __init__(self) -> None:
        """Moves this process into the new namespace. It must have no other threads."""
        try:
            os.unshare(os.CLONE_NEWNS)
        except PermissionError:
            _enter_user_namespace()
            os.unshare(os.CLONE_NEWNS)
        # Later mounts of the machine still arrive here, and none that are made here leave.
        call_libc("mount", None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None)
        self._mask_devices: set[int] = set()

    def mask_path(self, path: Path) -> None:
        """Covers a directory with an empty one, and anything else with a file that can't be opened.

        It does nothing if `path` is masked already, or if this user can't reach it anyway.
        """
        try:
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                if status.st_dev not in self._mask_devices:
                    _mount_empty_directory(path)
                    self._mask_devices.add(path.lstat().st_dev)
            elif not os.path.samestat(status, _NULL_DEVICE.stat()):
                with _clone_tree(_NULL_DEVICE) as tree:
                    _set_attributes(tree, _MOUNT_ATTR_RDONLY | _MOUNT_ATTR_NODEV)
                    _attach_tree(tree, path)
        except FileNotFoundError, NotADirectoryError:
            pass  # If it has just been replaced, inotify reports the new file.
        except OSError:
            if os.path.lexists(path):
                raise


def pin_directories(directories: Iterable[Path]) -> None:
    """Makes renaming or deleting each of `directories` fail with EBUSY.

    Linux refuses both for a directory that is a mount point anywhere in the namespace. The mounts
    go into the original tree, and the process then moves into a copy of that tree. A mount in the
    visible tree would make `rename` between a pinned directory and its parent fail with EXDEV.
    """
    working_directory = Path.cwd()
    with _clone_tree(_ROOT) as visible_tree:
        for directory in sorted(set(directories) - {_ROOT}, reverse=True):  # Children come first.
            if os.path.isdir(directory):  # noqa: PTH112 - It ignores EACCES.
                _mount_empty_directory(directory)
        _attach_tree(visible_tree, _ROOT)
        os.fchdir(visible_tree)
    os.chroot(".")
    os.chdir(working_directory)


def replace_with_own_copy(path: Path) -> None:
    """Covers the file `path` with a read-only copy that belongs to this user."""
    with tempfile.NamedTemporaryFile() as copy:
        Path(copy.name).write_bytes(path.read_bytes())
        with _clone_tree(Path(copy.name)) as tree:
            _set_attributes(tree, _MOUNT_ATTR_RDONLY)
            _attach_tree(tree, path)


def remount_read_only(writable_mounts: dict[Path, Path]) -> None:
    """Makes all mounts read-only, except `writable_mounts`, which maps targets to sources.

    Landlock alone doesn't stop changes of a file's mode, owner, times or extended attributes.
    """
    with ExitStack() as stack:
        trees = {
            target: stack.enter_context(_clone_tree(source))
            for target, source in sorted(writable_mounts.items())
        }
        stack.callback(os.close, root := os.open(_ROOT, os.O_PATH))
        _set_attributes(root, _MOUNT_ATTR_RDONLY)
        for target, tree in trees.items():
            _attach_tree(tree, target)
    os.chdir(Path.cwd())  # The working directory may now be below one of the new mounts.


def _enter_user_namespace() -> None:
    user_id, group_id = os.geteuid(), os.getegid()
    os.unshare(os.CLONE_NEWUSER)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user_id} {user_id} 1")
    Path("/proc/self/gid_map").write_text(f"{group_id} {group_id} 1")


def _mount_empty_directory(path: Path) -> None:
    call_libc("mount", b"toolq", bytes(path), b"tmpfs", ctypes.c_ulong(_MS_RDONLY), b"mode=000")


@contextmanager
def _clone_tree(path: Path) -> Iterator[int]:
    """Yields the descriptor of a detached copy of `path`, with all mounts below it."""
    flags = _OPEN_TREE_CLONE | _AT_RECURSIVE | os.O_CLOEXEC
    tree = call_libc("syscall", _OPEN_TREE, _AT_FDCWD, bytes(path), flags)
    try:
        yield tree
    finally:
        os.close(tree)


def _set_attributes(tree: int, attributes: int) -> None:
    mount_attr = struct.pack("4Q", attributes, 0, 0, 0)
    flags, size = _AT_EMPTY_PATH | _AT_RECURSIVE, ctypes.c_size_t(len(mount_attr))
    call_libc("syscall", _MOUNT_SETATTR, tree, b"", flags, mount_attr, size)


def _attach_tree(tree: int, path: Path) -> None:
    """If `path` is a symlink, the mount covers the symlink itself."""
    call_libc("syscall", _MOVE_MOUNT, tree, b"", _AT_FDCWD, bytes(path), _MOVE_MOUNT_F_EMPTY_PATH)
