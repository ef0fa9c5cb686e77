"""What a tool puts in its `stream_writer`, as MCP's progress notifications."""

import math

from mcp.server.session import ServerSession
from pydantic import BaseModel, ConfigDict, ValidationError

from toolq import jsonio


class _Report(BaseModel):
    """A payload that has the shape of a notification already."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    progress: float
    total: float | None = None
    message: str | None = None


class ProgressRelay:
    """MCP wants a number that rises each time. A payload that brings none counts as one step."""

    def __init__(self, session: ServerSession) -> None:
        self._session = session
        self._reached = -math.inf

    async def __call__(self, payload: object) -> None:
        report = self._own_report(payload) or self._next_step(payload)
        self._reached = report.progress
        await self._session.report_progress(report.progress, report.total, report.message)

    def _own_report(self, payload: object) -> _Report | None:
        try:
            report = _Report.model_validate(payload)
        except ValidationError:
            return None
        return report if report.progress > self._reached else None

    def _next_step(self, payload: object) -> _Report:
        message = payload if isinstance(payload, str) else jsonio.dumps(payload).decode()
        return _Report(progress=max(self._reached, 0) + 1, message=message)
