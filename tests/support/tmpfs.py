"""`toolq up` with its data directory on a small tmpfs, which a test can fill."""

import errno
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.stack import Stack


class TmpfsStack(Stack):
    """The mount is in a private namespace, so it ends with the stack's processes.

    Where mounting is not permitted, the stack uses a plain directory and `fill_disk` skips.
    """

    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        self._data_directory = folder / ".toolq"
        self._data_directory.mkdir()
        script = 'mount -t tmpfs -o size=160m,mode=700 tmpfs "$0" && exec "$@"'
        mount = ["unshare", "--mount", "sh", "-c", script, self._data_directory]
        self._is_mounted = subprocess.run(["env", *mount, "true"]).returncode == 0
        if self._is_mounted:
            self.command = [*mount, *self.command]

    @property
    def data_directory(self):
        """The path by which processes outside the namespace reach it."""
        root = f"/proc/{self.daemon.pid}/root" if self._is_mounted else ""
        return Path(f"{root}{self._data_directory}")

    def status(self):
        """Reads the status file, since `toolq status` would run outside the namespace."""
        return json.loads((self.data_directory / "stack.json").read_text())

    @contextmanager
    def fill_disk(self):
        """Yields a function that also fills the space that has been freed since."""
        if not self._is_mounted:
            pytest.skip("mounting a tmpfs needs unshare and CAP_SYS_ADMIN")
        path = self.data_directory / "filler"

        def fill_free_space():
            with path.open("ab", buffering=0) as filler, pytest.raises(OSError) as raised:
                while True:
                    filler.write(bytes(1 << 20))
            assert raised.value.errno == errno.ENOSPC

        try:
            fill_free_space()
            yield fill_free_space
        finally:
            path.unlink()
