"""Converts model calls to and from rows, whose token counts include the estimated ones."""

from typing import Any

import sqlalchemy as sa

from toolq.records.runs import ModelCall, Status, Usage
from toolq.records.usage import TOKENS
from toolq.store.schema import model_calls

USAGE_COLUMNS = (
    *("model", "attempts", *TOKENS, "estimated_input_tokens", "estimated_output_tokens"),
    *("cost", "pending_tokens", "pending_cost"),
)
COLUMNS = "round", "status", "started_at", "ended_at", *USAGE_COLUMNS


def _add_pending(name: str, amount: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """Return the sum of the column `name` and `amount`, which is null only if both are."""
    column = model_calls.c[name]
    return sa.func.coalesce(column + amount, column, amount)


_tokens = model_calls.c.pending_tokens
_zero_if_pending = _tokens * 0
CHARGE_PENDING = {
    **{name: _add_pending(name, _zero_if_pending) for name in (*TOKENS, "estimated_output_tokens")},
    **{name: _add_pending(name, _tokens) for name in ("input_tokens", "estimated_input_tokens")},
    "cost": _add_pending("cost", model_calls.c.pending_cost),
    "pending_tokens": None,
    "pending_cost": None,
}
"""The values of an update that charges a call the estimated input of its unanswered attempt."""


def build_row(call: ModelCall) -> dict[str, Any]:
    """Omits the token counts if they are unknown."""
    row = {
        "round": call.round,
        "model": call.model,
        "status": call.status,
        "attempts": call.attempts,
        "started_at": call.started_at,
        "ended_at": call.ended_at,
        "cost": call.cost,
        "pending_tokens": call.pending_tokens,
        "pending_cost": call.pending_cost,
    }
    total = call.usage
    if estimate := call.estimate:
        total = estimate + (total or Usage())
        row["estimated_input_tokens"] = estimate.input_tokens
        row["estimated_output_tokens"] = estimate.output_tokens
    return row | {name: getattr(total, name) for name in TOKENS} if total else row


def parse_row(values: tuple[Any, ...]) -> ModelCall:
    """`values` are those of `COLUMNS`."""
    row = dict(zip(COLUMNS, values, strict=True))
    usage = estimate = None
    if row["input_tokens"] is not None:
        # Rows from before migration 0006 have no `cache_write_tokens`.
        counts = {name: row[name] or 0 for name in TOKENS}
        if row["estimated_input_tokens"] is None:
            usage = Usage(**counts)
        elif row["estimated_input_tokens"] >= row["input_tokens"]:
            estimate = Usage(**counts)
        else:
            estimated = {
                name: row[f"estimated_{name}"] for name in ("input_tokens", "output_tokens")
            }
            estimate = Usage(**estimated)
            usage = Usage(**{name: counts[name] - estimated.get(name, 0) for name in TOKENS})
    return ModelCall(
        round=row["round"],
        model=row["model"],
        status=Status(row["status"]),
        attempts=row["attempts"],
        usage=usage,
        estimate=estimate,
        cost=row["cost"],
        started_at=row["started_at"],
        ended_at=row["ended_at"],
        pending_tokens=row["pending_tokens"],
        pending_cost=row["pending_cost"],
    )
