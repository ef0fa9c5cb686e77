"""Puts each host into a Landlock domain of its own.

A process in a domain can't signal, trace or read the memory of any process outside it.
"""

import os
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import landlockpy
from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from workers.runtime.confinement.policy import SandboxPolicy

MIN_ABI = 2
"""Version 1 always forbids moving a file to another directory."""
TRUNCATE_ABI, SIGNAL_ABI, UNIX_SOCKET_ABI = 3, 6, 9

_ROOT = Path("/")
_ALL_ACCESS = landlockpy.fs_for_abi(UNIX_SOCKET_ABI)
_READ_ACCESS = AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE
_SPECIAL_FILE_ACCESS = AccessFS.RESOLVE_UNIX | AccessFS.IOCTL_DEV
_FILE_ACCESS = (
    AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.EXECUTE
) | _SPECIAL_FILE_ACCESS
_DEVICES = [Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom")]


@cache
def get_abi_version() -> int:
    """Returns 0 if the kernel has no usable Landlock, or if a seccomp profile denies it."""
    with suppress(OSError):
        if (version := landlockpy.abi_version()) >= MIN_ABI:
            return version
    return 0


def isolate_process() -> None:
    """Restricts no path."""
    if get_abi_version() >= SIGNAL_ABI:
        ruleset = _create_ruleset(AccessFS.NONE)
    else:  # A domain must handle some access right.
        ruleset = _create_ruleset(AccessFS.REFER)
        ruleset.allow_path(_ROOT, AccessFS.REFER)
    with ruleset:
        ruleset.restrict()


def deny_paths(denied_paths: Collection[Path]) -> None:
    """Also isolates the process."""
    with _create_ruleset(_ALL_ACCESS & ~_SPECIAL_FILE_ACCESS) as ruleset:
        _PathRules(ruleset, denied_paths).allow_paths([_ROOT], _ALL_ACCESS)
        ruleset.allow_path(_ROOT, AccessFS.READ_DIR)
        ruleset.restrict()


def allow_only_sandbox(sandbox: SandboxPolicy, denied_paths: Collection[Path]) -> None:
    """Also isolates the process. `denied_paths` take precedence over the sandbox's paths."""
    # The rule holds only while procfs keeps this inode, which an open descriptor ensures.
    os.set_inheritable(os.open("/proc/self", os.O_PATH), True)
    own_process = Path("/proc", str(os.getpid()))
    listed_paths = [*sandbox.read_paths, *sandbox.write_paths]

    def omit_denied(paths: list[Path]) -> list[Path]:
        return [path for path in paths if not any(map(path.is_relative_to, denied_paths))]

    with _create_ruleset(_ALL_ACCESS, Scope.ABSTRACT_UNIX_SOCKET) as ruleset:
        rules = _PathRules(ruleset, denied_paths)
        rules.allow_paths([*omit_denied(sandbox.write_paths), *_DEVICES], _ALL_ACCESS)
        rules.allow_paths([*omit_denied(sandbox.read_paths), own_process], _READ_ACCESS)
        runtime_rules = _PathRules(ruleset, [*denied_paths, *sandbox.project_directories])
        runtime_rules.allow_paths(omit_denied(sandbox.runtime_paths), _READ_ACCESS)
        _PathRules(ruleset, ()).allow_paths(
            omit_denied([*listed_paths, *sandbox.import_directories]), AccessFS.READ_DIR
        )
        ruleset.restrict()


def _create_ruleset(handled_access: AccessFS, scope: Scope = Scope.NONE) -> Ruleset:
    """The binding leaves out the rights that this kernel doesn't know."""
    return Ruleset(
        handled_fs=handled_access, handled_net=AccessNet.NONE, scoped=Scope.SIGNAL | scope
    )


class _PathRules:
    """Landlock can only allow a whole tree. To exclude a path, this allows each of its siblings."""

    def __init__(self, ruleset: Ruleset, excluded_paths: Collection[Path]) -> None:
        self._ruleset = ruleset
        self._excluded_paths = set(excluded_paths)
        self._ancestors = {parent for path in excluded_paths for parent in path.parents}
        # A rule is attached to an inode, so one for a hard link would allow the excluded name too.
        self._excluded_inodes = {
            (status.st_dev, status.st_ino) for status in filter(None, map(_lstat, excluded_paths))
        }

    def allow_paths(self, paths: Iterable[Path], access: AccessFS) -> None:
        for path in paths:
            status = _lstat(path)
            if (
                status is None
                or stat.S_ISLNK(status.st_mode)  # Its target's rules apply.
                or path in self._excluded_paths
                or (status.st_dev, status.st_ino) in self._excluded_inodes
            ):
                continue
            if path in self._ancestors:
                self.allow_paths(self._list_children(path), access)
                continue
            is_directory = stat.S_ISDIR(status.st_mode)
            with suppress(OSError):  # Without a rule, the path stays denied.
                self._ruleset.allow_path(path, access if is_directory else access & _FILE_ACCESS)

    def _list_children(self, directory: Path) -> list[Path]:
        try:
            return list(directory.iterdir())
        except OSError:  # This user may still traverse it.
            return [ancestor for ancestor in self._ancestors if ancestor.parent == directory]


def _lstat(path: Path) -> os.stat_result | None:
    with suppress(OSError):
        return path.lstat()
    return None
