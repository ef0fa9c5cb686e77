"""Add up usage as calls end."""

from alembic import op

revision = "0002"
down_revision = "0001"


def sums(count: str) -> str:
    """Postgres adds integers faster than bigints, which only the sums of many callers need."""
    return f"""
        tool_calls {count} NOT NULL DEFAULT 0,
        tool_errors {count} NOT NULL DEFAULT 0,
        refusals {count} NOT NULL DEFAULT 0,
        cache_hits {count} NOT NULL DEFAULT 0,
        model_calls {count} NOT NULL DEFAULT 0,
        model_errors {count} NOT NULL DEFAULT 0,
        uncounted_calls {count} NOT NULL DEFAULT 0,
        unpriced_calls {count} NOT NULL DEFAULT 0,
        input_tokens bigint,
        output_tokens bigint,
        cached_tokens bigint,
        reasoning_tokens bigint,
        seconds double precision,
        cost numeric
    """


# A user or a group that is missing is '' in these, since it is part of a key.
TABLES = [
    f"""
    CREATE TABLE usage_news (
        ended_at timestamptz NOT NULL,
        kind text NOT NULL,
        name text NOT NULL,
        service text NOT NULL,
        user_id text NOT NULL,
        group_id text NOT NULL,
        pool text NOT NULL,
        outcome text NOT NULL,
        {sums("integer")}
    )
    """,
    f"""
    CREATE TABLE usage_days (
        day date, kind text, name text, service text, user_id text, group_id text,
        {sums("integer")},
        PRIMARY KEY (day, kind, name, service, user_id, group_id)
    )
    """,
    "CREATE INDEX usage_days_of_user ON usage_days (nullif(user_id, ''), day)",
    "CREATE INDEX usage_days_of_group ON usage_days (nullif(group_id, ''), day)",
    f"""
    CREATE TABLE usage_callers (
        day date, service text, user_id text, group_id text,
        {sums("integer")},
        PRIMARY KEY (day, service, user_id, group_id)
    )
    """,
    f"""
    CREATE TABLE usage_trends (
        period text, start timestamp, kind text, name text, pool text, outcome text, service text,
        {sums("bigint")},
        PRIMARY KEY (period, start, kind, name, pool, outcome, service)
    )
    """,
    """
    CREATE TABLE usage_durations (
        period text, start timestamp, kind text, name text, pool text, outcome text, bucket integer,
        calls bigint NOT NULL,
        PRIMARY KEY (period, start, kind, name, pool, outcome, bucket)
    )
    """,
]

FUNCTIONS = [
    """
    CREATE FUNCTION tally_tool_calls() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO usage_news
            (ended_at, kind, name, service, user_id, group_id, pool, outcome,
             tool_calls, tool_errors, refusals, cache_hits, unpriced_calls, cost, seconds)
        SELECT NEW.ended_at, 'tool', NEW.tool, NEW.service, coalesce(NEW.user_id, ''),
            coalesce(NEW.group_id, ''), coalesce(NEW.pool, ''), NEW.outcome,
            1, has_failed::integer, (NOT has_failed AND NEW.outcome <> 'ok')::integer,
            NEW.cached::integer, (NEW.cost IS NULL AND NEW.attempts > NEW.free_attempts)::integer,
            NEW.cost, date_part('epoch', NEW.run_time)
        FROM (
            SELECT NEW.outcome IN
                ('tool_error', 'timeout', 'cancelled', 'interrupted', 'unavailable') AS has_failed
        ) AS call;
        RETURN NULL;
    END $$
    """,
    """
    CREATE FUNCTION tally_model_calls() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO usage_news
            (ended_at, kind, name, service, user_id, group_id, pool, outcome,
             model_calls, model_errors, uncounted_calls, unpriced_calls,
             input_tokens, output_tokens, cached_tokens, reasoning_tokens, cost, seconds)
        SELECT NEW.ended_at, 'model',
            -- A key of usage_days must fit in 2,704 bytes, of which the caller may take 2,304.
            CASE WHEN octet_length(NEW.model) > 256 THEN left(NEW.model, 64) ELSE NEW.model END,
            NEW.service, coalesce(NEW.user_id, ''), coalesce(NEW.group_id, ''), '', NEW.status,
            1, (NEW.status <> 'completed')::integer,
            (NEW.input_tokens IS NULL)::integer, (NEW.cost IS NULL)::integer,
            NEW.input_tokens, NEW.output_tokens, NEW.cached_tokens, NEW.reasoning_tokens,
            NEW.cost, date_part('epoch', NEW.latency)
        WHERE NEW.attempts > 0;
        RETURN NULL;
    END $$
    """,
]

TRIGGERS = [
    f"""
    CREATE TRIGGER {name} AFTER {event} ON {table} FOR EACH ROW WHEN ({condition})
    EXECUTE FUNCTION tally_{table}()
    """
    for table in ("tool_calls", "model_calls")
    for name, event, condition in (
        ("born_ended", "INSERT", "NEW.ended_at IS NOT NULL"),
        ("ended", "UPDATE OF ended_at", "OLD.ended_at IS NULL AND NEW.ended_at IS NOT NULL"),
    )
]

DAY_OF_NEWS = "(ended_at AT TIME ZONE (SELECT time_zone FROM installation))::date"
FIRST_OPEN_DAY = f"(SELECT coalesce(min({DAY_OF_NEWS}), 'infinity') FROM usage_news)"
CALLER = "service, nullif(user_id, '') AS user_id, nullif(group_id, '') AS group_id"


def daily_view(kind: str, **columns: str) -> str:
    """Days for which no news is waiting need no adding up. `columns` name their sources.

    Without `IS TRUE`, the planner would pair that bound with a query's own, and expect few rows.
    """
    kept = ", ".join(["name", "service", "user_id", "group_id", *columns.values()])
    keys = f"day, name AS {kind}, {CALLER}"
    types = {"cost": "numeric", "seconds": "float8"}

    def shown(function: str) -> str:
        return ", ".join(
            f"{function}({source})::{types.get(source, 'bigint')} AS {name}"
            for name, source in columns.items()
        )

    return f"""
        CREATE VIEW {kind}_usage_daily AS
        SELECT {keys}, {shown("")} FROM usage_days
        WHERE kind = '{kind}' AND (day < {FIRST_OPEN_DAY}) IS TRUE
        UNION ALL
        SELECT {keys}, {shown("sum")} FROM (
            SELECT day, {kept} FROM usage_days
            WHERE kind = '{kind}' AND day BETWEEN {FIRST_OPEN_DAY} AND 'infinity'
            UNION ALL
            SELECT {DAY_OF_NEWS}, {kept} FROM usage_news WHERE kind = '{kind}'
        ) AS open
        GROUP BY day, name, service, open.user_id, open.group_id
    """


VIEWS = [
    daily_view(
        "tool",
        calls="tool_calls",
        errors="tool_errors",
        refusals="refusals",
        cache_hits="cache_hits",
        run_seconds="seconds",
        cost="cost",
        unpriced_calls="unpriced_calls",
    ),
    daily_view(
        "model",
        calls="model_calls",
        errors="model_errors",
        input_tokens="input_tokens",
        output_tokens="output_tokens",
        cached_tokens="cached_tokens",
        reasoning_tokens="reasoning_tokens",
        uncounted_calls="uncounted_calls",
        latency_seconds="seconds",
        cost="cost",
        unpriced_calls="unpriced_calls",
    ),
    # A key is the JSON array [day, meter, scope, service, subject].
    """
    CREATE VIEW quota_usage_today AS
    WITH today AS (
        SELECT '["' || to_char(now() AT TIME ZONE time_zone, 'YYYY-MM-DD') AS prefix
        FROM installation
    ), configured AS (
        SELECT rule.* FROM installation,
            json_to_recordset(quotas) AS rule (meter text, scope text, service text, quota bigint)
    ), account AS (
        SELECT key::json ->> 1 AS meter, key::json ->> 2 AS scope, key::json ->> 3 AS service,
            key::json ->> 4 AS subject, used
        FROM quota_use
        WHERE key > (SELECT prefix FROM today) AND key < (SELECT prefix || '#' FROM today)
    )
    SELECT nullif(account.meter, '*tokens') AS tool, account.scope,
        nullif(account.service, '') AS service,
        CASE account.scope WHEN 'user' THEN nullif(account.subject, '') END AS user_id,
        CASE account.scope WHEN 'group' THEN account.subject END AS group_id,
        used, coalesce(override.quota, own.quota, usual.quota) AS quota
    FROM account
    LEFT JOIN overrides AS override
        ON (override.meter, override.scope, override.service, override.subject)
            = (account.meter, account.scope, account.service, account.subject)
        AND NOT is_block AND (expires_at IS NULL OR expires_at > now())
    LEFT JOIN configured AS own
        ON (own.meter, own.scope, own.service) = (account.meter, account.scope, account.service)
    LEFT JOIN configured AS usual
        ON (usual.meter, usual.scope) = (account.meter, account.scope) AND usual.service IS NULL
    """,
]


def upgrade() -> None:
    for statement in (*TABLES, *FUNCTIONS, *TRIGGERS, *VIEWS):
        op.get_bind().exec_driver_sql(statement)
