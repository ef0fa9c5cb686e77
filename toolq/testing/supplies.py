"""What a worker would hand a tool, for a test that calls the function itself."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from toolq import Context, StreamWriter, ToolInnerState, jsonio
from toolq.ids import new_id


def make_context(
    *,
    service: str = "default",
    user: str | None = None,
    group: str | None = None,
    approved_by: str | None = None,
    timeout: timedelta = timedelta(seconds=30),
    settings: Mapping[str, Any] | None = None,
    credentials: Mapping[str, str] | None = None,
) -> Context:
    return Context(
        call_id=new_id(),
        service=service,
        user=user,
        group=group,
        approved_by=approved_by,
        deadline=datetime.now(UTC) + timeout,
        settings=settings or {},
        credentials=credentials or {},
    )


def make_state(**state: Any) -> ToolInnerState:
    return ToolInnerState(state=state)


class RecordingWriter(StreamWriter):
    """Keeps each payload as a client would get it: as it was when put, and as JSON has it."""

    def __init__(self) -> None:
        self.payloads: list[object] = []
        super().__init__(self._record)

    def _record(self, payload: object) -> None:
        self.payloads.append(jsonio.loads(jsonio.dumps(payload, repr)))
