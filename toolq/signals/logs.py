"""The log on standard error, as text or as JSON lines.

A line's fields, such as `run_id` and `call_id`, come from `extra=fields(...)` and `mark_task`.
"""

import asyncio
import json
import logging
import os
import re
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from toolq.errors import ConfigError, ToolqError
from toolq.tracebacks import traceback_of

_OURS = ("toolq", "toolq_cli", "orchestrator", "workers")
# These quote requests, or a callback's arguments. The words before the first quote are kept.
_QUOTING = ("asyncio", "mcp")
_START_OF_A_QUOTE = re.compile(r"""[\n:(%'"]""")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_marked: ContextVar[tuple[object, str] | None] = ContextVar("marked", default=None)


def fields(**values: object) -> dict[str, Any]:
    """Ids, names, codes and numbers, and never content."""
    return {"fields": {name: value for name, value in values.items() if value is not None}}


def mark_task(run_id: str) -> None:
    """What this task logs is about the run. The tasks that it starts may serve other runs too."""
    _marked.set((asyncio.current_task(), run_id))


def start_logging(role: str) -> None:
    shape = {"text": _Text, "json": _Json}[_choice("TOOLQ_LOG_FORMAT", "text", "json")]
    level = _choice("TOOLQ_LOG_LEVEL", "info", "debug", "warning", "error").upper()
    quotes_errors = _choice("TOOLQ_LOG_ERROR_TEXTS", "false", "true") == "true"
    handler = logging.StreamHandler()
    handler.setFormatter(shape(role, quotes_errors=quotes_errors))
    # Libraries log whole requests at the lower levels.
    logging.basicConfig(level="ERROR" if level == "ERROR" else "WARNING", handlers=[handler])
    logging.captureWarnings(True)
    for name in _OURS:
        logging.getLogger(name).setLevel(level)


def _choice(variable: str, default: str, *others: str) -> str:
    chosen = os.environ.get(variable, "").strip().lower() or default
    if chosen not in (default, *others):
        raise ConfigError(f"{variable} must be {' or '.join((default, *others))}")
    return chosen


class _Line(logging.Formatter):
    def __init__(self, role: str, *, quotes_errors: bool) -> None:
        super().__init__()
        self._role = role
        self._quotes_errors = quotes_errors

    def _message(self, record: logging.LogRecord) -> str:
        if record.name.partition(".")[0] in _QUOTING and not self._quotes_errors:
            return _START_OF_A_QUOTE.split(str(record.msg), 1)[0].rstrip()
        return record.getMessage().rstrip()

    def _traceback(self, record: logging.LogRecord) -> str | None:
        error = record.exc_info[1] if record.exc_info else None
        return None if error is None else traceback_of(error, self._may_be_quoted)

    def _may_be_quoted(self, error: BaseException) -> bool:
        return self._quotes_errors or isinstance(error, ToolqError)

    def _fields(self, record: logging.LogRecord) -> dict[str, object]:
        given: dict[str, object] = getattr(record, "fields", {})
        with suppress(RuntimeError):  # Another thread has no task.
            if (mark := _marked.get()) and mark[0] is asyncio.current_task():
                return {"run_id": mark[1], **given}
        return given


class _Text(_Line):
    """Only an entry's first line starts at the margin, so no text can pass for another entry."""

    def format(self, record: logging.LogRecord) -> str:
        message, known = self._message(record), self._fields(record)
        # A tool's prints name their call already.
        ids = [
            f"{kind}={id}"
            for kind in ("run", "call")
            if (id := known.get(f"{kind}_id")) and f"[{id}]" not in message
        ]
        head = " ".join([self.formatTime(record, "%H:%M:%S"), self._role, record.levelname, *ids])
        text = "\n".join(filter(None, [f"{head} {message}", self._traceback(record)]))
        return _CONTROLS.sub(lambda sign: ascii(sign[0])[1:-1], text).replace("\n", "\n  | ")


class _Json(_Line):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "role": self._role,
            "pid": record.process,
            "logger": record.name,
            "message": self._message(record),
            **self._fields(record),
        }
        if traceback := self._traceback(record):
            line["traceback"] = traceback
        return json.dumps(line, default=str)
