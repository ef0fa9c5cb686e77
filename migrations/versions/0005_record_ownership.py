"""Record approvers and the owners of conversations and states, and redact invented tool names."""

from alembic import op

revision = "0005"
down_revision = "0004"

COLUMNS = [
    "ALTER TABLE tool_calls ADD approved_by text, ADD inherited_group_id text",
    "ALTER TABLE runs ADD is_retained boolean NOT NULL DEFAULT false, ADD inherited_group_id text",
    """
    ALTER TABLE conversations ADD user_id text, ADD group_id text, ADD creator_group_id text,
        ADD metadata_user_ids text[]
    """,
    "ALTER TABLE conversation_items ADD group_id text, ADD is_turn boolean NOT NULL DEFAULT true",
    "ALTER TABLE states ADD group_id text, ADD writer_run_ids uuid[]",
]
COMMENTS = {
    "runs.inherited_group_id": "The group that owns its content, if it ran in no group.",
    "tool_calls.inherited_group_id": "Internal: its run's inherited_group_id when it was made.",
    "tool_calls.approved_by": "The user who approved it or its chain. Null if none was named.",
    "tool_calls.tool": "The tool's name, or (unknown) if the call named no tool of toolq's.",
    "tool_usage_daily.tool": "The tool's name, or (unknown) for calls that named none of toolq's.",
    "runs.stored": "False if it was requested with store: false.",
    "runs.is_retained": "Internal: it isn't stored, but keeps its content until it is continued.",
}


def carry_user_over(table: str, key: str, is_anonymous: str, is_source: str) -> str:
    """Return a statement that gives an anonymous turn the only user that came before it."""
    return f"""
        UPDATE {table} AS turn SET user_id = earlier.first_user FROM (
            SELECT conversation_id, {key}, min(nullif(user_id, '')) OVER so_far AS first_user,
                max(user_id) OVER so_far AS last_user
            FROM {table} WHERE {is_source}
            WINDOW so_far AS (PARTITION BY conversation_id ORDER BY {key})
        ) AS earlier
        WHERE (turn.conversation_id, turn.{key}) = (earlier.conversation_id, earlier.{key})
            AND turn.user_id {is_anonymous} AND first_user = last_user
    """


# A group becomes the owner of a conversation or a state only if no other group wrote to it.
BACKFILLS = [
    # A turn's items were inserted in the transaction that ended its run, so the times are equal.
    """
    UPDATE conversation_items AS item SET is_turn = false WHERE NOT EXISTS (
        SELECT FROM runs
        WHERE runs.conversation_id = item.conversation_id AND runs.ended_at = item.created_at
    )
    """,
    """
    UPDATE conversation_items AS item SET group_id = runs.group_id FROM runs
    WHERE runs.conversation_id = item.conversation_id AND runs.ended_at = item.created_at
        AND runs.group_id IS NOT NULL
    """,
    # Only the items that a conversation was created with name its creator.
    """
    UPDATE conversations SET user_id = item.user_id FROM conversation_items AS item
    WHERE conversation_id = id AND position = 1 AND item.created_at = conversations.created_at
        AND NOT is_turn AND item.user_id <> ''
    """,
    carry_user_over(
        "conversation_items",
        "position",
        "= ''",
        "is_turn OR (conversation_id, created_at) IN (SELECT id, created_at FROM conversations)",
    ),
    carry_user_over("runs", "id", "IS NULL", "conversation_id IS NOT NULL"),
    # The writer of the metadata wasn't stored, so it is erased with the first user.
    """
    UPDATE conversations SET metadata_user_ids = ARRAY[first.user_id] FROM (
        SELECT DISTINCT ON (conversation_id) conversation_id, user_id FROM conversation_items
        WHERE user_id <> '' ORDER BY conversation_id, position
    ) AS first
    WHERE id = conversation_id
    """,
    """
    UPDATE conversations SET group_id = turns.group_id FROM (
        SELECT conversation_id, min(group_id) AS group_id FROM runs
        WHERE conversation_id IS NOT NULL GROUP BY conversation_id
        HAVING min(group_id) = max(group_id)
    ) AS turns
    WHERE id = conversation_id
    """,
    # An answer after the resent history has no `previous_id`, but its approval names the run.
    """
    CREATE TEMPORARY TABLE continuations ON COMMIT DROP AS
    SELECT id, previous_id AS parent_id FROM runs WHERE previous_id IS NOT NULL AND group_id IS NULL
    UNION SELECT run_id, substring(approval FROM '^mcpr_([0-9a-f]{32})')::uuid FROM tool_calls
    WHERE approval IS NOT NULL AND group_id IS NULL
    """,
    "CREATE INDEX ON continuations (parent_id)",
    "ANALYZE continuations",
    """
    WITH RECURSIVE descendants AS (
        SELECT child.id, group_id FROM continuations AS child JOIN runs ON runs.id = parent_id
        WHERE group_id IS NOT NULL
        UNION
        SELECT child.id, group_id FROM descendants
        JOIN continuations AS child ON parent_id = descendants.id
    )
    UPDATE runs SET inherited_group_id = descendants.group_id
    FROM descendants WHERE runs.id = descendants.id
    """,
    """
    UPDATE tool_calls SET inherited_group_id = runs.inherited_group_id FROM runs
    WHERE runs.id = run_id AND runs.inherited_group_id IS NOT NULL
    """,
    # `version` counts the writes. Unless it equals the calls, not every writer is known.
    """
    UPDATE states
    SET group_id = CASE WHEN key::json ->> 2 <> 'global' THEN writes.group_id END,
        writer_run_ids = CASE WHEN version = call_count AND cardinality(run_ids) <= 100
            THEN run_ids END
    FROM (
        SELECT state_key, count(*) AS call_count, array_agg(DISTINCT run_id) AS run_ids,
            CASE WHEN min(owning_group) = max(owning_group) THEN min(owning_group) END AS group_id
        FROM tool_calls, coalesce(group_id, inherited_group_id) AS owning_group
        WHERE state_key IS NOT NULL AND outcome = 'ok' GROUP BY state_key
    ) AS writes
    WHERE key = state_key
    """,
]

INDEXES = [
    "CREATE INDEX runs_retained ON runs (ended_at) WHERE is_retained",
    "CREATE INDEX conversations_of_user ON conversations (user_id) WHERE user_id IS NOT NULL",
    """
    CREATE INDEX conversations_of_metadata_user ON conversations USING gin (metadata_user_ids)
    WHERE metadata_user_ids IS NOT NULL
    """,
]

SUMS = "tool_calls", "refusals"
"""The only sums to which a rejected call adds."""


def merge_invented_names(table: str, *key_columns: str) -> str:
    """Return a statement that adds the table's rows with an invented name to `(unknown)`."""
    keys = ", ".join(("kind", *key_columns))
    additions = (f"{name} = kept.{name} + excluded.{name}" for name in SUMS)
    return f"""
        WITH removed AS (
            DELETE FROM {table} WHERE kind = 'tool' AND name IN (SELECT name FROM invented_names)
            RETURNING *
        )
        INSERT INTO {table} AS kept (name, {keys}, {", ".join(SUMS)})
        SELECT '(unknown)', {keys}, {", ".join(f"sum({name})" for name in SUMS)}
        FROM removed GROUP BY {keys}
        ON CONFLICT (name, {keys}) DO UPDATE SET {", ".join(additions)}
    """


# A name is invented if no catalog has it, and no call of it got past the gate's first checks.
REDACTIONS = [
    """
    CREATE TEMPORARY TABLE invented_names ON COMMIT DROP AS
    SELECT name FROM (
        SELECT name, pool, outcome FROM usage_trends WHERE kind = 'tool'
        UNION ALL SELECT name, pool, outcome FROM usage_news WHERE kind = 'tool'
    ) AS calls
    WHERE name <> '(unknown)'
    GROUP BY name
    HAVING bool_and(pool = '')
        AND bool_and(outcome IN ('unknown_tool', 'too_many_calls', 'invalid_arguments'))
    EXCEPT SELECT (regexp_matches(body::text, '"name": ?"([^"]+)", ?"description"', 'g'))[1]
    FROM catalogs
    """,
    """
    UPDATE tool_calls SET tool = '(unknown)'
    WHERE ended_at IS NOT NULL AND tool IN (SELECT name FROM invented_names)
    """,
    """
    UPDATE usage_news SET name = '(unknown)'
    WHERE kind = 'tool' AND name IN (SELECT name FROM invented_names)
    """,
    merge_invented_names("usage_days", "day", "service", "user_id", "group_id"),
    merge_invented_names("usage_trends", "period", "start", "pool", "outcome", "service"),
]


def upgrade() -> None:
    comments = (f"COMMENT ON COLUMN {name} IS $${text}$$" for name, text in COMMENTS.items())
    for statement in (*COLUMNS, *comments, *BACKFILLS, *INDEXES, *REDACTIONS):
        op.get_bind().exec_driver_sql(statement)
