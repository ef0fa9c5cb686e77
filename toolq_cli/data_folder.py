"""The data folder: its secrets, its lock, and the record of the stack that runs in it."""

import json
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from toolq.errors import ToolqError


@dataclass(frozen=True, kw_only=True)
class RunningStack:
    api: str
    flower: str | None
    database: str
    broker: str
    processes: list[dict[str, Any]]
    key: str = field(repr=False)
    """An admin key for commands that are run on this folder."""


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._record = self.path / "stack.json"
        self._lock = FileLock(self.path / "stack.lock")

    def subfolder(self, name: str) -> Path:
        """Made on first use, for this user alone."""
        try:
            if not self.path.exists():
                self.path.mkdir(0o700, parents=True, exist_ok=True)
                (self.path / ".gitignore").write_text("*\n")
            (self.path / name).mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise ToolqError(f"can't use the data folder {self.path}: {error.strerror}") from None
        return self.path / name

    def secret(self, name: str, make: Callable[[], str] = lambda: secrets.token_hex(24)) -> str:
        """Made on first use, and the same from then on."""
        path = self.subfolder("secrets") / name
        if not path.exists():
            with _private_draft(path, make()) as draft, suppress(FileExistsError):
                path.hardlink_to(draft)
        return path.read_text().strip()

    def read_secrets(self) -> list[str]:
        """Returns those that exist and that this user can read."""
        values = []
        for path in (self.path / "secrets").glob("*"):
            with suppress(OSError, ValueError):
                values.append(path.read_text())
        return values

    @contextmanager
    def occupied(self) -> Iterator[None]:
        """Held by `toolq up`. The system lets go of the lock, however the process ends."""
        self.subfolder("secrets")
        try:
            self._lock.acquire(timeout=0.3)
        except Timeout:
            raise ToolqError(f"`toolq up` is already running on {self.path}") from None
        except OSError as error:
            raise ToolqError(f"can't use the data folder {self.path}: {error.strerror}") from None
        try:
            self._record.unlink(missing_ok=True)
            yield
        finally:
            self._record.unlink(missing_ok=True)
            self._lock.release()

    def record(self, stack: RunningStack) -> None:
        self.write_file(self._record, json.dumps(asdict(stack)))

    def write_file(self, path: Path, text: str) -> None:
        """Replaces the file atomically, so a full disk leaves its old content."""
        try:
            with _private_draft(path, text) as draft:
                draft.replace(path)
        except OSError as error:
            raise ToolqError(f"can't write {path}: {error.strerror}") from None

    def running_stack(self) -> RunningStack | None:
        try:
            stack = RunningStack(**json.loads(self._record.read_text()))
            with self._lock.acquire(blocking=False):
                return None  # It was killed, and left its record behind.
        except Timeout:
            return stack
        except FileNotFoundError:
            return None
        except OSError as error:
            raise ToolqError(f"can't read the data folder {self.path}: {error.strerror}") from None


@contextmanager
def _private_draft(beside: Path, text: str) -> Iterator[Path]:
    """A whole file to move into place, so that no reader sees half of one."""
    descriptor, name = tempfile.mkstemp(dir=beside.parent)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(text)
            file.flush()
            os.fsync(file)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
