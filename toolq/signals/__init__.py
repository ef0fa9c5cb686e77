"""What operators are told about runs and calls: log lines and spans, with no content.

Whichever process commits an ending tells of it, so each is told once. Spans follow OpenTelemetry's
conventions for generative AI.
"""

import logging
import os
from typing import TYPE_CHECKING, Self

from toolq.ids import time_of
from toolq.records.calls import Ending, Hold
from toolq.records.processes import Process
from toolq.records.results import Outcome
from toolq.records.runs import Status
from toolq.signals.logs import fields

if TYPE_CHECKING:
    from toolq.signals.tracing import Tracer

log = logging.getLogger(__name__)
_LEVELS: dict[str, int] = {
    Outcome.OK: logging.DEBUG,
    Status.COMPLETED: logging.DEBUG,
    Status.CANCELLED: logging.INFO,
}


class Signals:
    def __init__(self, process: Process) -> None:
        self._pool = process.pool
        self.tracer = _tracer_of(process)
        """None while tracing is off."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self.tracer:
            await self.tracer.close()

    def run_ended(self, run_id: str, status: Status, code: str | None = None) -> None:
        if log.isEnabledFor(level := _LEVELS.get(status, logging.WARNING)):
            about = fields(run_id=run_id, status=status, code=code)
            log.log(level, "run ended: %s%s", status, f" ({code})" if code else "", extra=about)

    def call_ended(self, ending: Ending, *, has_a_span: bool = False) -> None:
        """Unless the worker that ran it makes its span, it gets one from its birth until now."""
        hold, outcome = ending.hold, ending.result.outcome
        if log.isEnabledFor(level := _LEVELS.get(outcome, logging.WARNING)):
            about = fields(run_id=hold.run_id, call_id=hold.id, tool=hold.tool, outcome=outcome)
            log.log(level, "call of %s ended: %s", hold.tool or "(unknown)", outcome, extra=about)
        if self.tracer and not has_a_span:
            self.trace_call(hold, outcome, time_of(hold.id), is_cached=ending.is_cached)

    def trace_call(
        self, hold: Hold, outcome: str, since: float, *, is_cached: bool = False
    ) -> None:
        """Makes a span that ends now."""
        if not (self.tracer and hold.traceparent):
            return
        attributes = {
            "gen_ai.tool.name": hold.tool,
            "gen_ai.tool.call.id": hold.id,
            "gen_ai.tool.type": "function",
            "toolq.run.id": hold.run_id,
            "toolq.pool": self._pool,
            "toolq.call.attempt": hold.attempt,
            "toolq.call.outcome": str(outcome),
            "toolq.call.cached": is_cached,
        }
        span = self.tracer.start(
            "execute_tool", hold.tool, hold.traceparent, attributes, since=since
        )
        span.end(None if outcome == Outcome.OK else str(outcome))


def _tracer_of(process: Process) -> Tracer | None:
    def says(name: str) -> str:
        return os.environ.get(f"OTEL_{name}", "").strip().lower()

    has_an_endpoint = says("EXPORTER_OTLP_TRACES_ENDPOINT") or says("EXPORTER_OTLP_ENDPOINT")
    if not has_an_endpoint or says("SDK_DISABLED") == "true" or says("TRACES_EXPORTER") == "none":
        return None
    from toolq.signals.tracing import Tracer

    try:
        return Tracer(process)
    except ValueError as error:  # A platform may set these for all its programs, so toolq goes on.
        log.error("traces are off: %s", error)
        return None
