"""Index the search for runs. A row enters each of these once at most, when it ends."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

INDEXES = {
    "runs_of_service": ("runs", ["service", "id"], "ended_at IS NOT NULL"),
    "runs_of_group": ("runs", ["group_id", "id"], "ended_at IS NOT NULL AND group_id IS NOT NULL"),
    "runs_unfinished": ("runs", ["status", "id"], "ended_at IS NOT NULL AND status <> 'completed'"),
    "tool_calls_of_tool": ("tool_calls", ["tool", "run_id"], "ended_at IS NOT NULL"),
    "tool_calls_failed": ("tool_calls", ["run_id"], "outcome <> 'ok'"),
}


def upgrade() -> None:
    for name, (table, columns, condition) in INDEXES.items():
        op.create_index(name, table, columns, postgresql_where=sa.text(condition))
