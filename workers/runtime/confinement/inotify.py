"""Reports new directory entries through a descriptor, for a process with no threads."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path

from workers.runtime.confinement.libc import call_libc

_IN_MOVED_TO, _IN_CREATE = 0x80, 0x100
_EVENT_HEADER = struct.Struct("iIII")
_READ_SIZE = 64 << 10


class DirectoryWatcher:
    def __init__(self) -> None:
        self._descriptor = call_libc("inotify_init1", os.O_CLOEXEC)

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        os.close(self._descriptor)

    def watch_directory(self, directory: Path) -> None:
        """Watching a directory twice has no further effect."""
        call_libc(
            "inotify_add_watch", self._descriptor, bytes(directory), _IN_CREATE | _IN_MOVED_TO
        )

    def read_names(self) -> Iterator[str]:
        """Yields the new entries' names, and an empty name if the kernel dropped events."""
        events, offset = os.read(self._descriptor, _READ_SIZE), 0
        while offset < len(events):
            *_, name_length = _EVENT_HEADER.unpack_from(events, offset)
            offset += _EVENT_HEADER.size + name_length
            yield os.fsdecode(events[offset - name_length : offset].rstrip(b"\0"))
