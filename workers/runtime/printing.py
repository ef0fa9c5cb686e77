"""Puts a call's id before each line that it prints."""

import io
import sys
from contextvars import ContextVar

current_call: ContextVar[str | None] = ContextVar("current_call", default=None)


class _Labelled(io.TextIOWrapper):
    _in_line = False

    def write(self, text: str) -> int:
        call = current_call.get()
        for line in text.splitlines(keepends=True):
            super().write(line if self._in_line or not call else f"[{call}] {line}")
            self._in_line = not line.endswith("\n")
        return len(text)


def label_output() -> None:
    sys.stdout, sys.stderr = (
        _Labelled(
            io.BufferedWriter(io.FileIO(descriptor, "w", closefd=False)),
            encoding="utf-8",
            errors="backslashreplace",
            line_buffering=True,
        )
        for descriptor in (1, 2)
    )
