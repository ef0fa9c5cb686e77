"""Passes what a host prints to the log, at a rate that can't hurt the worker."""

import asyncio
import logging
import re
import time
from collections.abc import Callable
from typing import cast

from toolq.signals.logs import fields

_LINES_A_SECOND = 200
_LONGEST_LINE = 4000
_FLOOD_PAUSE_SECONDS = 0.005
_LABEL = re.compile(r"\[([0-9a-f-]{36})\] ")
log = logging.getLogger("toolq.plugin")


class Output(asyncio.Protocol):
    def __init__(
        self, plugin: str, redact: Callable[[str], str], run_of: Callable[[str], str | None]
    ) -> None:
        """`run_of` takes a call's id, and knows only this host's calls."""
        self._run_of = run_of
        self._redact = redact
        self._plugin = plugin
        self._partial = b""
        self._in_dropped_line = False
        self._second = 0
        self._allowance = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.ReadTransport, transport)

    def data_received(self, data: bytes) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._allowance = second, _LINES_A_SECOND
        if self._allowance:
            self._log_lines(data)
        if not self._allowance:
            self._in_dropped_line = not data.endswith(b"\n")
        if not self._allowance or len(data) > _LONGEST_LINE:
            self._transport.pause_reading()
            asyncio.get_running_loop().call_later(_FLOOD_PAUSE_SECONDS, self._resume)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._partial:
            self._log(self._partial)

    def _log_lines(self, data: bytes) -> None:
        if self._in_dropped_line:  # Its rest may be the end of a secret, which nothing would match.
            _, newline, data = data.partition(b"\n")
            self._in_dropped_line = not newline
        *lines, rest = (self._partial + data).split(b"\n", self._allowance)
        self._partial = rest[: 2 * _LONGEST_LINE]
        self._allowance -= len(lines)
        for line in lines:
            self._log(line)
        if not self._allowance:
            self._partial = b""
            self._log(b"(it prints too much, so some of its output is left out)")

    def _resume(self) -> None:
        if not self._transport.is_closing():
            self._transport.resume_reading()

    def _log(self, line: bytes) -> None:
        text = self._redact(line[: 2 * _LONGEST_LINE].decode(errors="replace"))
        call = label[1] if (label := _LABEL.match(text)) else None
        run = self._run_of(call) if call else None
        about = fields(run_id=run, call_id=call if run else None, plugin=self._plugin)
        log.info("%s: %s", self._plugin, text[:_LONGEST_LINE].rstrip(), extra=about)
