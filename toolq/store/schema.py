"""The tables, but for those in `sums.py`. A test holds the migrations equal to them.

`runs`, `model_calls` and `tool_calls` are public and hold no content: that is in `items`. These
four have no foreign keys, since each would cost a lookup and a row lock for every row written.
Their rows are written by the same statement that checks the run.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

REVISION = "0006"
"""The newest migration that this code needs."""

metadata = sa.MetaData()
Id = sa.Uuid(as_uuid=False)
Time = sa.DateTime(timezone=True)
_STILL_OPEN = sa.text("ended_at IS NULL")
_HAS_ENDED = sa.text("ended_at IS NOT NULL")
_HAS_A_USER = sa.text("user_id IS NOT NULL")


def _now(name: str) -> sa.Column[Any]:
    return sa.Column(name, Time, nullable=False, server_default=sa.func.now())


def _caller() -> list[sa.Column[Any]]:
    return [
        sa.Column("service", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text),
        sa.Column("group_id", sa.Text),
    ]


def _by_time(table: str) -> sa.Index:
    """For admins' queries. This kind of index costs a write next to nothing."""
    return sa.Index(f"{table}_by_time", "created_at", postgresql_using="brin")


installation = sa.Table(
    "installation",
    metadata,
    sa.Column("is_the_one", sa.Boolean, primary_key=True, server_default=sa.true()),
    sa.Column("salt", sa.LargeBinary, nullable=False),
    sa.Column("time_zone", sa.Text, nullable=False),
    sa.Column("quotas", sa.JSON, nullable=False),
)

services = sa.Table(
    "services",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    _now("created_at"),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("service", sa.ForeignKey(services.c.name), nullable=False),
    sa.Column("digest", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("is_admin", sa.Boolean, nullable=False),
    _now("created_at"),
    sa.Column("revoked_at", Time),
)

processes = sa.Table(
    "processes",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("pool", sa.Text),
    _now("started_at"),
    _now("heartbeat_at"),
)

catalogs = sa.Table(
    "catalogs",
    metadata,
    sa.Column("pool", sa.Text, primary_key=True),
    sa.Column("body", sa.JSON, nullable=False),
    sa.Column("publisher", Id, nullable=False),
    _now("published_at"),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    *_caller(),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("error_code", sa.Text),
    sa.Column("owner", Id, nullable=False),
    sa.Column("epoch", sa.Integer, nullable=False),
    sa.Column("background", sa.Boolean, nullable=False),
    sa.Column("stored", sa.Boolean, nullable=False),
    sa.Column("is_retained", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("inherited_group_id", sa.Text),
    sa.Column("conversation_id", Id),
    sa.Column("previous_id", Id),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("request_digest", sa.Text),
    sa.Column("traceparent", sa.Text),
    sa.Column("inputs", sa.Integer, nullable=False),
    sa.Column("webhook_due_at", Time),
    sa.Column("webhook_attempts", sa.Integer, nullable=False, server_default="0"),
    _now("created_at"),
    sa.Column("ended_at", Time),
    sa.Index("runs_open", "owner", postgresql_where=_STILL_OPEN),
    sa.Index("runs_of_request", "request_digest", "id"),
    sa.Index("runs_of_user", "user_id", "id", postgresql_where=_HAS_A_USER),
    sa.Index("runs_of_service", "service", "id", postgresql_where=_HAS_ENDED),
    sa.Index(
        "runs_of_group",
        "group_id",
        "id",
        postgresql_where=sa.text("ended_at IS NOT NULL AND group_id IS NOT NULL"),
    ),
    sa.Index(
        "runs_unfinished",
        "status",
        "id",
        postgresql_where=sa.text("ended_at IS NOT NULL AND status <> 'completed'"),
    ),
    _by_time("runs"),
    sa.Index(
        "runs_keyed",
        "service",
        "idempotency_key",
        unique=True,
        postgresql_where=sa.text("idempotency_key IS NOT NULL"),
    ),
    sa.Index(
        "runs_in_line",
        "conversation_id",
        postgresql_where=sa.text("conversation_id IS NOT NULL AND ended_at IS NULL"),
    ),
    sa.Index(
        "runs_one_turn_at_a_time",
        "conversation_id",
        unique=True,
        postgresql_where=sa.text("conversation_id IS NOT NULL AND status = 'running'"),
    ),
    sa.Index("runs_retained", "ended_at", postgresql_where=sa.text("is_retained")),
    sa.Index(
        "runs_to_announce",
        "webhook_due_at",
        postgresql_where=sa.text("webhook_due_at IS NOT NULL AND ended_at IS NOT NULL"),
    ),
)

items = sa.Table(
    "items",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    # Not jsonb, which refuses NUL and reorders keys.
    sa.Column("body", sa.JSON, nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("batch", sa.Integer, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("id", Id, primary_key=True),
    *_caller(),  # `user_id` is the creator, and `group_id` the owning group.
    sa.Column("creator_group_id", sa.Text),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("metadata_user_ids", ARRAY(sa.Text)),
    sa.Column("length", sa.BigInteger, nullable=False, server_default="0"),
    _now("created_at"),
    sa.Index("conversations_of_user", "user_id", postgresql_where=_HAS_A_USER),
    sa.Index(
        "conversations_of_metadata_user",
        "metadata_user_ids",
        postgresql_using="gin",
        postgresql_where=sa.text("metadata_user_ids IS NOT NULL"),
    ),
)

conversation_items = sa.Table(
    "conversation_items",
    metadata,
    sa.Column(
        "conversation_id", sa.ForeignKey(conversations.c.id, ondelete="CASCADE"), primary_key=True
    ),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("is_listed", sa.Boolean, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("user_id", sa.Text),
    sa.Column("group_id", sa.Text),
    sa.Column("is_turn", sa.Boolean, nullable=False, server_default=sa.true()),
    _now("created_at"),
    sa.Index("conversation_items_label", "label", "conversation_id"),
    sa.Index("conversation_items_of_user", "user_id", postgresql_where=_HAS_A_USER),
)

model_calls = sa.Table(
    "model_calls",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("round", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    *_caller(),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("input_tokens", sa.BigInteger),
    sa.Column("output_tokens", sa.BigInteger),
    sa.Column("cached_tokens", sa.BigInteger),
    sa.Column("reasoning_tokens", sa.BigInteger),
    sa.Column("cost", sa.Numeric),
    _now("created_at"),
    sa.Column("started_at", Time),
    sa.Column("ended_at", Time),
    sa.Column("latency", sa.Interval, sa.Computed("ended_at - started_at")),
    sa.Column("cache_write_tokens", sa.BigInteger),
    sa.Column("estimated_input_tokens", sa.BigInteger),
    sa.Column("estimated_output_tokens", sa.BigInteger),
    sa.Column("pending_tokens", sa.BigInteger),
    sa.Column("pending_cost", sa.Numeric),
    sa.Column("tool_call_id", Id),
    _by_time("model_calls"),
)

tool_calls = sa.Table(
    "tool_calls",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("run_id", Id, nullable=False),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("result_position", sa.Integer, nullable=False),
    sa.Column("tool", sa.Text, nullable=False),
    *_caller(),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text),
    sa.Column("pool", sa.Text),
    sa.Column("timeout", sa.Interval),
    sa.Column("idempotent", sa.Boolean, nullable=False),
    sa.Column("max_wait", sa.Interval),
    sa.Column("not_before", Time),
    sa.Column("state_key", sa.Text),
    sa.Column("cache_key", sa.Text),
    sa.Column("cached", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("quota_keys", ARRAY(sa.Text)),
    sa.Column("retries", sa.Integer, nullable=False),
    sa.Column("parent_id", Id),
    sa.Column("approval", sa.Text),
    sa.Column("approved_by", sa.Text),
    sa.Column("inherited_group_id", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
    sa.Column("free_attempts", sa.Integer, nullable=False, server_default="0"),
    sa.Column("worker_id", Id),
    sa.Column("worker", sa.Text),
    _now("created_at"),
    _now("published_at"),
    sa.Column("started_at", Time),
    sa.Column("ended_at", Time),
    sa.Column("queue_time", sa.Interval, sa.Computed("started_at - created_at")),
    sa.Column("run_time", sa.Interval, sa.Computed("ended_at - started_at")),
    sa.Column("price", sa.Numeric),
    sa.Column("cost", sa.Numeric, sa.Computed("price * (attempts - free_attempts)::numeric")),
    _by_time("tool_calls"),
    # A claim changes no indexed column, so Postgres needn't touch an index for it.
    sa.Index("tool_calls_open", "run_id", postgresql_where=_STILL_OPEN),
    sa.Index("tool_calls_run", "run_id"),
    sa.Index("tool_calls_of_tool", "tool", "run_id", postgresql_where=_HAS_ENDED),
    sa.Index("tool_calls_failed", "run_id", postgresql_where=sa.text("outcome <> 'ok'")),
    sa.Index(
        "tool_calls_approval",
        "approval",
        unique=True,
        postgresql_where=sa.text("approval IS NOT NULL"),
    ),
    sa.Index(
        "tool_calls_held", "ended_at", "tool", postgresql_where=sa.text("max_wait IS NOT NULL")
    ),
    sa.Index(
        "tool_calls_cache",
        "cache_key",
        "ended_at",
        postgresql_where=sa.text("cache_key IS NOT NULL AND outcome = 'ok' AND NOT cached"),
    ),
)


quota_use = sa.Table(
    "quota_use",
    metadata,
    sa.Column("key", sa.Text(collation="C"), primary_key=True),
    sa.Column("used", sa.BigInteger, nullable=False),
)

budget_reservations = sa.Table(
    "budget_reservations",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("key", sa.Text(collation="C"), primary_key=True),
    sa.Column("owner", Id, nullable=False),
    sa.Column("max_amount", sa.BigInteger, nullable=False),
    sa.Column("default_amount", sa.BigInteger, nullable=False),
    sa.Index("budget_reservations_of_key", "key"),
)

overrides = sa.Table(
    "overrides",
    metadata,
    sa.Column("service", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("meter", sa.Text, primary_key=True),
    sa.Column("is_block", sa.Boolean, primary_key=True),
    sa.Column("quota", sa.BigInteger),
    sa.Column("expires_at", Time),
)

revisions = sa.Table(
    "revisions",
    metadata,
    sa.Column("topic", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, nullable=False),
)

states = sa.Table(
    "states",
    metadata,
    sa.Column("key", sa.Text(collation="C"), primary_key=True),
    sa.Column("body", sa.JSON, nullable=False),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("group_id", sa.Text),
    # The runs that wrote it and haven't been deleted. Null if not every writer is known.
    sa.Column("writer_run_ids", ARRAY(Id)),
    _now("updated_at"),
)

credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)

blobs = sa.Table(
    "blobs",
    metadata,
    sa.Column("digest", sa.LargeBinary, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

files = sa.Table(
    "files",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("call_id", sa.ForeignKey(tool_calls.c.id), nullable=False, index=True),
    sa.Column("digest", sa.ForeignKey(blobs.c.digest), nullable=False, index=True),
    sa.Column("media_type", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
)
