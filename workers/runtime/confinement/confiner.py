"""Chooses the mechanisms that enforce a policy, and applies them."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from copy import replace
from pathlib import Path

from workers.runtime.confinement import landlock, mounts
from workers.runtime.confinement.hidden_paths import HiddenPaths
from workers.runtime.confinement.inotify import DirectoryWatcher
from workers.runtime.confinement.policy import (
    INSTALLATION_ENTRIES,
    ConfinementPolicy,
    SandboxPolicy,
)
from workers.runtime.confinement.privileges import drop_privileges

_SHARED_MEMORY = Path("/dev/shm")


class UnenforceableSandboxError(Exception):
    """The message names what the kernel lacks."""


class Confiner:
    def __init__(self, policy: ConfinementPolicy) -> None:
        """Prepares the zygote, before it forks any host."""
        if policy.sandbox:
            _require_sandbox_support()
            policy = replace(policy, sandbox=_add_interpreter_paths(policy.sandbox))
        self._policy = policy
        self._hidden_paths = HiddenPaths(policy)
        self._namespace: mounts.MountNamespace | None = None
        self.watcher: DirectoryWatcher | None = None
        """When it is readable, call `handle_directory_changes`."""
        self._watcher_error: str | None = None
        self._namespace_error = (
            mounts.find_namespace_error() if sys.platform == "linux" else "this isn't Linux"
        )
        self._redirect_temporary_files()
        if not self._namespace_error:
            self._create_namespace()

    def describe_gaps(self) -> Iterator[str]:
        """Yields a sentence for each protection that is missing or has a side effect here."""
        abi_version = landlock.get_abi_version()
        no_namespace = f"no mount namespace is available ({self._namespace_error})"
        if not self._namespace and not abi_version:
            yield (
                f"{no_namespace} and the kernel has no Landlock, so tools can read and change "
                "the data directory, the config file and .env files"
            )
        elif not self._namespace and (directories := self._find_unwritable_directories()):
            yield (
                f"{no_namespace}, so Landlock alone hides the secrets: tools can't create files "
                f"directly in {', '.join(map(str, directories))}, and a file that appears there "
                "later may be unreadable. Set ToolSystem.WorkingDirectory to a directory that "
                "holds neither the config nor the data"
            )
        if not self._namespace and 0 < abi_version < landlock.TRUNCATE_ABI:
            yield "Landlock is older than Linux 6.2, so tools can truncate the hidden files"
        if not abi_version:
            yield (
                "the kernel has no Landlock, so tools may be able to read the environment and "
                "memory of other processes, and can signal toolq's processes"
            )
        elif abi_version < landlock.SIGNAL_ABI:
            yield "Landlock is older than Linux 6.12, so tools can signal toolq's processes"
        if self._watcher_error:
            yield (
                f"inotify failed ({self._watcher_error}), so a config or .env file that is "
                "created or replaced later stays visible until the next host starts"
            )

    def handle_directory_changes(self) -> None:
        assert self.watcher
        is_affected = self._hidden_paths.is_affected_by
        if any(not name or is_affected(name) for name in self.watcher.read_names()):
            self.update_masks()

    def update_masks(self) -> None:
        """Masks new files. Linux also removes the mask of a file that an editor replaces."""
        if not self._namespace:
            return
        # A symlink's target is known only after the first search, and must be watched as well.
        self._hidden_paths.find_all()
        self._watch_parent_directories()
        for path in sorted(self._hidden_paths.find_all()):
            self._namespace.mask_path(path)

    def confine_host(self) -> None:
        """Restricts this process, which the zygote has just forked, and all its descendants."""
        if sys.platform != "linux":
            return
        if self.watcher:
            self.watcher.close()
        sandbox = self._policy.sandbox
        if sandbox:
            self._apply_sandbox(sandbox)
        elif landlock.get_abi_version() and self._namespace:
            landlock.isolate_process()
        elif landlock.get_abi_version():
            landlock.deny_paths(self._hidden_paths.find_all())
        drop_privileges(keeps_root_capabilities=not sandbox)

    def _create_namespace(self) -> None:
        policy = self._policy
        self._namespace = mounts.MountNamespace()
        mounts.pin_directories(_get_ancestors(self._hidden_paths.find_all()))
        for path in policy.owner_checked_files:
            with suppress(OSError):
                if path.stat().st_uid not in (0, os.geteuid()):
                    mounts.replace_with_own_copy(path)
        if policy.sandbox:
            writable_mounts = {path: path for path in policy.sandbox.write_paths}
            writable_mounts[policy.temporary_directory] = policy.temporary_directory
            if _SHARED_MEMORY.is_dir():
                writable_mounts[_SHARED_MEMORY.resolve()] = policy.temporary_directory
            mounts.remount_read_only(writable_mounts)
        try:
            self.watcher = DirectoryWatcher()
        except OSError as error:
            self._watcher_error = error.strerror
        self.update_masks()

    def _watch_parent_directories(self) -> None:
        for directory in self._hidden_paths.get_parent_directories() if self.watcher else ():
            assert self.watcher
            try:
                self.watcher.watch_directory(
                    next(filter(os.path.isdir, (directory, *directory.parents)))
                )
            except PermissionError:
                pass  # Hosts run as this user, so they can't list it either.
            except OSError as error:
                self._watcher_error = error.strerror

    def _apply_sandbox(self, sandbox: SandboxPolicy) -> None:
        from workers.runtime.confinement import seccomp

        write_paths = [*sandbox.write_paths, self._policy.temporary_directory]
        denied_paths = set() if self._namespace else self._hidden_paths.find_all()
        landlock.allow_only_sandbox(replace(sandbox, write_paths=write_paths), denied_paths)
        seccomp.filter_syscalls(
            allows_network=sandbox.allows_network,
            allows_unix_sockets=landlock.get_abi_version() >= landlock.UNIX_SOCKET_ABI,
            allows_metadata_changes=bool(self._namespace),
        )

    def _redirect_temporary_files(self) -> None:
        directory, sandbox = self._policy.temporary_directory, self._policy.sandbox
        if sandbox or directory.parent in self._get_split_directories():
            directory.mkdir(0o700, exist_ok=True)  # An earlier zygote may have created it.
            if directory.lstat().st_uid != os.geteuid():
                raise PermissionError(f"{directory} belongs to another user")
            os.environ["TMPDIR"] = tempfile.tempdir = str(directory)
        if sandbox:
            os.environ["HOME"] = str(directory)

    def _get_split_directories(self) -> set[Path]:
        """Returns the directories of which Landlock allows the entries one by one."""
        if not (self._namespace_error and landlock.get_abi_version()):
            return set()
        return _get_ancestors(self._hidden_paths.find_all())

    def _find_unwritable_directories(self) -> list[Path]:
        """Returns those where tools would expect to create files, and where Landlock stops them."""
        sandbox = self._policy.sandbox
        expected_directories = sandbox.write_paths if sandbox else [Path.cwd()]
        return sorted(self._get_split_directories().intersection(expected_directories))


def _require_sandbox_support() -> None:
    from workers.runtime.confinement import seccomp

    if landlock.get_abi_version() < landlock.SIGNAL_ABI:
        raise UnenforceableSandboxError("Sandbox needs Linux 6.12 or newer, with Landlock enabled")
    if not seccomp.is_supported():
        raise UnenforceableSandboxError("Sandbox needs seccomp filters, on x86-64 or AArch64")


def _add_interpreter_paths(sandbox: SandboxPolicy) -> SandboxPolicy:
    """A pool may have its own interpreter, whose paths the worker doesn't know."""
    installation = [
        Path(prefix, name)
        for prefix in (sys.prefix, sys.base_prefix)
        for name in INSTALLATION_ENTRIES
    ]
    paths = {path.resolve() for path in (*installation, *map(Path, sys.path))}
    return replace(sandbox, runtime_paths=[*sandbox.runtime_paths, *paths])


def _get_ancestors(paths: set[Path]) -> set[Path]:
    return {parent for path in paths for parent in path.parents}
