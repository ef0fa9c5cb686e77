"""Fills a database with a month of made-up runs, each of three model calls and six tool calls."""

from tests.support.api import sql

DAYS, USERS, TOOLS = 30, 5000, 20
_AT_ONCE = 20_000

# Cubes and squares of random numbers make a few users and tools far busier than the rest.
_RUNS = f"""
    WITH seeded AS (SELECT setseed(1.0 / $1::integer)), drawn AS (
        SELECT floor(power(random(), 3) * {USERS})::integer AS who,
            now() - interval '{DAYS - 1} days' * (1 - n / $3::float8) - interval '1 minute' AS at
        FROM seeded, generate_series($1::integer, $2::integer) AS n
    ), planned AS (
        SELECT *, lpad(to_hex((extract(epoch FROM at) * 1000)::bigint), 12, '0') || '7' AS prefix
        FROM drawn
    ), run AS (
        INSERT INTO runs (id, kind, service, user_id, group_id, status, owner, epoch, background,
            stored, inputs, request_digest, created_at, ended_at)
        SELECT (prefix || left(md5(random()::text), 19))::uuid, 'chat_completion',
            (ARRAY['default', 'shop', 'desk'])[1 + who % 3], 'user-' || who, 'group-' || who % 150,
            CASE WHEN random() < 0.002 THEN 'failed' ELSE 'completed' END, gen_random_uuid(), 1,
            false, true, 1, md5(random()::text), at, at + interval '9 seconds'
        FROM planned RETURNING *
    ), models AS (
        INSERT INTO model_calls (run_id, round, model, service, user_id, group_id, status, attempts,
            input_tokens, output_tokens, cached_tokens, reasoning_tokens, cost,
            created_at, started_at, ended_at)
        SELECT id, round, 'model-' || ascii(right(id::text, 1)) % 3, service, user_id, group_id,
            'completed', 1, random() * 4000, random() * 400, 0, 0, round(random()::numeric / 99, 8),
            created_at, created_at + round * interval '3 seconds',
            created_at + (round * 3 + random()) * interval '1 second'
        FROM run, generate_series(0, 2) AS round
    ), call AS (
        SELECT run.*, place, created_at + (1 + place / 3 * 3) * interval '1 second' AS asked_at,
            'tool_' || floor(power(random(), 2) * {TOOLS}) AS tool,
            CASE WHEN random() > 0.03 THEN 'ok'
                ELSE (ARRAY['tool_error', 'timeout', 'quota_exceeded'])[1 + place % 3]
            END AS outcome
        FROM run, generate_series(0, 5) AS place
    ), content AS (
        INSERT INTO items (run_id, position, kind, body)
        SELECT id, 2 + place, 'call',
            json_build_object('call_id', '', 'name', tool, 'arguments', '{{"text": "hello"}}')
        FROM call UNION ALL
        SELECT id, 8 + place, 'result', json_build_object(
            'content', 'hello', 'is_json', false, 'outcome', outcome)
        FROM call UNION ALL
        SELECT id, 0, 'terms', json_build_object('caller', json_build_object('service', service))
        FROM run UNION ALL
        SELECT id, 1, 'message', json_build_object('role', 'user', 'content', 'Hello.') FROM run
    )
    INSERT INTO tool_calls (id, run_id, position, result_position, tool, service, user_id, group_id,
        status, outcome, pool, idempotent, retries, attempts, worker, price,
        created_at, started_at, ended_at)
    SELECT (left(id::text, 35) || place)::uuid, id, 2 + place, 8 + place, tool,
        service, user_id, group_id, 'ended', outcome, 'default', false, 0, 1, 'default-1@host',
        0.001, asked_at, asked_at + interval '2 ms',
        asked_at + (0.003 + 2 * power(random(), 4)) * interval '1 second'
    FROM call
"""


def fill(database: str, tool_calls: int) -> None:
    runs = -(-tool_calls // 6)
    for first in range(1, runs + 1, _AT_ONCE):
        sql(database, _RUNS, first, min(first + _AT_ONCE - 1, runs), runs)
