"""A call as a host is given it."""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

from msgspec import Struct

from toolq.plugin.usage import UsageReport
from toolq.records.calls import Claim
from workers.redaction import Redactor

_MAX_USAGE_REPORTS = 1000
Answer = dict[str, Any]
"""A `result` message."""


class Order(Struct, frozen=True, kw_only=True):
    tool: str
    arguments: str
    claim: Claim
    deadline: float
    """On the clock of `time.time`."""
    credentials: Mapping[str, str]
    redact: Redactor
    on_progress: Callable[[str], None]
    """Takes JSON."""
    usage_reports: dict[UUID, UsageReport] = {}
    """The newest that the host has sent for each model request."""

    def add_usage_report(self, report: UsageReport) -> None:
        reports = self.usage_reports
        if report.state == "rejected":
            reports.pop(report.request_id, None)
        elif report.request_id in reports or len(reports) < _MAX_USAGE_REPORTS:
            reports[report.request_id] = report

    def message(self) -> dict[str, Any]:
        return {
            "op": "call",
            "id": self.claim.hold.id,
            "tool": self.tool,
            "arguments": self.arguments,
            "caller": self.claim.caller,
            "approved_by": self.claim.approved_by,
            "deadline": self.deadline,
            "state": self.claim.state and self.claim.state.body,
            "credentials": self.credentials,
        }
