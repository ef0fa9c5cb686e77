"""Add budget reservations, cache writes, estimated tokens and the model calls of tools."""

from alembic import op

revision = "0006"
down_revision = "0005"

TABLES = [
    """
    CREATE TABLE budget_reservations (
        id uuid, key text COLLATE "C",
        owner uuid NOT NULL, max_amount bigint NOT NULL, default_amount bigint NOT NULL,
        PRIMARY KEY (id, key)
    )
    """,
    "CREATE INDEX budget_reservations_of_key ON budget_reservations (key)",
    """
    ALTER TABLE model_calls ADD cache_write_tokens bigint,
        ADD estimated_input_tokens bigint, ADD estimated_output_tokens bigint,
        ADD pending_tokens bigint, ADD pending_cost numeric, ADD tool_call_id uuid
    """,
    *(
        f"""
        ALTER TABLE {table} ADD estimated_calls {count_type} NOT NULL DEFAULT 0,
            ADD cache_write_tokens bigint
        """
        for table, count_type in {
            "usage_news": "integer",
            "usage_days": "integer",
            "usage_callers": "integer",
            "usage_trends": "bigint",
        }.items()
    ),
]


def build_tally(row: str, sign: int, seconds: str = "NULL") -> str:
    """Return a statement that adds `row`, which is NEW or OLD, to the sums `sign` times."""
    amounts = {
        "model_calls": "1",
        "model_errors": f"({row}.status <> 'completed')::integer",
        "uncounted_calls": f"({row}.input_tokens IS NULL)::integer",
        "unpriced_calls": f"({row}.cost IS NULL)::integer",
        "estimated_calls": f"({row}.estimated_input_tokens IS NOT NULL)::integer",
        **{
            f"{kind}_tokens": f"{row}.{kind}_tokens"
            for kind in ("input", "output", "cached", "reasoning", "cache_write")
        },
        "cost": f"{row}.cost",
    }
    return f"""
        INSERT INTO usage_news
            (ended_at, kind, name, service, user_id, group_id, pool, outcome, seconds,
             {", ".join(amounts)})
        SELECT {row}.ended_at, 'model',
            -- A key of usage_days must fit in 2,704 bytes, of which the caller may take 2,304.
            CASE WHEN octet_length({row}.model) > 256
                THEN left({row}.model, 64) ELSE {row}.model END,
            {row}.service, coalesce({row}.user_id, ''), coalesce({row}.group_id, ''), '',
            {row}.status, {seconds},
            {", ".join(f"{sign} * {amount}" for amount in amounts.values())}
        WHERE {row}.attempts > 0;
    """


TRIGGERS = [
    f"""
    CREATE OR REPLACE FUNCTION tally_model_calls() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        {build_tally("NEW", 1, seconds="date_part('epoch', NEW.latency)")}
        RETURN NULL;
    END $$
    """,
    # Any orchestrator may cancel a call. Its owner, which has read the output, then amends it.
    f"""
    CREATE FUNCTION retally_model_calls() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        {build_tally("OLD", -1)}
        {build_tally("NEW", 1)}
        RETURN NULL;
    END $$
    """,
    """
    CREATE TRIGGER amended AFTER UPDATE OF input_tokens ON model_calls FOR EACH ROW
    WHEN (OLD.ended_at IS NOT NULL) EXECUTE FUNCTION retally_model_calls()
    """,
    # A tool's model call has no reservation, so its insert charges the caller's budgets. A key is
    # that of `Account.key_on`, and keys are locked in the same order as by a settlement.
    """
    CREATE FUNCTION charge_token_budgets() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO quota_use (key, used)
        SELECT array_to_json(ARRAY[
                to_char(NEW.ended_at AT TIME ZONE time_zone, 'YYYY-MM-DD'),
                '*tokens', account.scope, account.service, account.subject
            ])::text COLLATE "C" AS key,
            NEW.input_tokens + NEW.output_tokens
        FROM installation, (VALUES
            ('everyone', '', ''),
            ('service', NEW.service, ''),
            ('user', NEW.service, coalesce(NEW.user_id, '')),
            ('group', NEW.service, nullif(NEW.group_id, ''))
        ) AS account (scope, service, subject)
        WHERE EXISTS (
            SELECT FROM json_to_recordset(quotas) AS rule (meter text, scope text, service text)
            WHERE (rule.meter, rule.scope) = ('*tokens', account.scope)
                AND (rule.service IS NULL OR lower(rule.service) = lower(account.service))
        ) OR EXISTS (
            SELECT FROM overrides AS override
            WHERE (override.service, override.scope, override.subject, override.meter)
                    = (account.service, account.scope, account.subject, '*tokens')
                AND NOT is_block AND (expires_at IS NULL OR expires_at > now())
        )
        ORDER BY key
        ON CONFLICT (key) DO UPDATE SET used = quota_use.used + excluded.used;
        RETURN NULL;
    END $$
    """,
    """
    CREATE TRIGGER made_by_tool AFTER INSERT ON model_calls FOR EACH ROW
    WHEN (NEW.tool_call_id IS NOT NULL AND NEW.input_tokens + NEW.output_tokens > 0)
    EXECUTE FUNCTION charge_token_budgets()
    """,
]

DAY_OF_NEWS = "(ended_at AT TIME ZONE (SELECT time_zone FROM installation))::date"
FIRST_OPEN_DAY = f"(SELECT coalesce(min({DAY_OF_NEWS}), 'infinity') FROM usage_news)"
VIEW_KEYS = (
    "day, name AS model, service, nullif(user_id, '') AS user_id, nullif(group_id, '') AS group_id"
)
VIEW_SOURCES = {
    "calls": "model_calls",
    "errors": "model_errors",
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cached_tokens": "cached_tokens",
    "reasoning_tokens": "reasoning_tokens",
    "uncounted_calls": "uncounted_calls",
    "latency_seconds": "seconds",
    "cost": "cost",
    "unpriced_calls": "unpriced_calls",
    "cache_write_tokens": "cache_write_tokens",
    "estimated_calls": "estimated_calls",
}
SOURCE_COLUMNS = ", ".join(["name", "service", "user_id", "group_id", *VIEW_SOURCES.values()])


def build_view_columns(function: str) -> str:
    types = {"cost": "numeric", "seconds": "float8"}
    return ", ".join(
        f"{function}({source})::{types.get(source, 'bigint')} AS {name}"
        for name, source in VIEW_SOURCES.items()
    )


# The view of 0002 with two more columns. Replacing it keeps its grants and its dependent views.
VIEW = f"""
    CREATE OR REPLACE VIEW model_usage_daily AS
    SELECT {VIEW_KEYS}, {build_view_columns("")} FROM usage_days
    WHERE kind = 'model' AND (day < {FIRST_OPEN_DAY}) IS TRUE
    UNION ALL
    SELECT {VIEW_KEYS}, {build_view_columns("sum")} FROM (
        SELECT day, {SOURCE_COLUMNS} FROM usage_days
        WHERE kind = 'model' AND day BETWEEN {FIRST_OPEN_DAY} AND 'infinity'
        UNION ALL
        SELECT {DAY_OF_NEWS}, {SOURCE_COLUMNS} FROM usage_news WHERE kind = 'model'
    ) AS open
    GROUP BY day, name, service, open.user_id, open.group_id
"""

CACHE_WRITES = "Those of input_tokens that the server wrote to its cache. Null if unknown."
COLUMN_COMMENTS = {
    "model_calls.cache_write_tokens": CACHE_WRITES,
    "model_calls.estimated_input_tokens": "Those of input_tokens that are estimated. Null if none.",
    "model_calls.estimated_output_tokens": "The same for output_tokens.",
    "model_calls.tool_call_id": "The tool call that made it. Null for a round of the run.",
    "model_calls.round": "Its index in the run, from 0. Negative if a tool made it.",
    "model_calls.attempts": "Requests sent for it. 0 if it was stopped before the first.",
    "model_calls.pending_tokens": "Internal: the estimated input, charged if its owner dies.",
    "model_calls.pending_cost": "Internal: the cost of pending_tokens.",
    "model_usage_daily.cache_write_tokens": CACHE_WRITES,
    "model_usage_daily.estimated_calls": "Calls whose tokens include an estimate.",
}
COMMENTS = [
    "COMMENT ON TABLE model_calls IS $$A row for each model call, of a run or of a tool.$$",
    *(f"COMMENT ON COLUMN {name} IS $${text}$$" for name, text in COLUMN_COMMENTS.items()),
]


def upgrade() -> None:
    for statement in (*TABLES, *TRIGGERS, VIEW, *COMMENTS):
        op.get_bind().exec_driver_sql(statement)
