"""How a tool records the tokens of a model that it has called itself."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Annotated, Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, Field

from toolq.token_counts import parse_token_counts

_MAX_TOKENS = 1 << 33
_MAX_NAME_LENGTH = 256
_Name = Annotated[str, Field(pattern=rf"^[^\x00]{{1,{_MAX_NAME_LENGTH}}}$")]
_TokenCount = Annotated[int, Field(ge=0, lt=_MAX_TOKENS)]


class UsageReport(BaseModel):
    """The state of one request. It replaces an earlier report with the same `request_id`."""

    request_id: UUID = Field(default_factory=uuid4)
    state: Literal["sent", "completed", "rejected"] = "completed"
    model: _Name
    served_model: _Name | None = None
    served_tier: _Name | None = None
    base_url: str | None = Field(max_length=2048)
    is_estimate: bool = False
    input_tokens: _TokenCount | None
    output_tokens: _TokenCount = 0
    cached_tokens: _TokenCount = 0
    cache_write_tokens: _TokenCount = 0
    cache_write_1h_tokens: _TokenCount = 0
    reasoning_tokens: _TokenCount = 0
    output_image_tokens: _TokenCount = 0


usage_handler: ContextVar[Callable[[UsageReport], None]] = ContextVar("usage_handler")
"""The host sets it for each call."""


def report_usage(
    model: str,
    *,
    input_tokens: int | None,
    output_tokens: int = 0,
    cached_tokens: int = 0,
    base_url: str | None = None,
) -> None:
    """Record one request to `model` under the current call's caller. Does nothing outside a call.

    `input_tokens` includes `cached_tokens`, and is None if the server reported no usage.
    `base_url` selects the provider whose list price applies.
    """
    report = UsageReport(
        model=model,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cached_tokens=cached_tokens,
        base_url=base_url,
    )
    _send_report(report)


class ModelRequest:
    """Records a request to `model` that is about to be sent, even if the call is then stopped.

    `estimated_input_tokens` is charged unless `record_reply` or `discard` replaces it.
    """

    def __init__(
        self, model: str, *, estimated_input_tokens: int, base_url: str | None = None
    ) -> None:
        self._report = UsageReport(
            state="sent",
            model=model,
            base_url=base_url,
            is_estimate=True,
            input_tokens=estimated_input_tokens,
        )
        _send_report(self._report)

    def record_reply(self, body: object, *, estimated_output_tokens: int = 0) -> None:
        """Read `usage`, `model` and `service_tier` from the parsed JSON of an OpenAI-style reply.

        The estimates apply if it has no usage.
        """
        fields = body if isinstance(body, dict) else {}
        usage = fields.get("usage")
        if isinstance(usage, dict) and not estimated_output_tokens:
            usage = {"completion_tokens": 0} | usage  # Embeddings have no output count.
        counts = parse_token_counts(usage, "prompt_tokens", "completion_tokens")
        counts = counts or parse_token_counts(usage, "input_tokens", "output_tokens")
        self._update_report(
            state="completed",
            served_model=_read_name(fields.get("model")),
            served_tier=_read_name(fields.get("service_tier")),
            is_estimate=not counts,
            **(counts or {"output_tokens": estimated_output_tokens}),
        )

    def discard(self) -> None:
        """Record nothing, because the server rejected the request or never received it."""
        self._update_report(state="rejected")

    def _update_report(self, **changes: object) -> None:
        _send_report(UsageReport.model_validate(self._report.model_dump() | changes))


def _send_report(report: UsageReport) -> None:
    if handle_report := usage_handler.get(None):
        handle_report(report)


def _read_name(value: object) -> str | None:
    if isinstance(value, str) and 0 < len(value) <= _MAX_NAME_LENGTH and value.isprintable():
        return value
    return None
