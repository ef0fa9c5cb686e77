"""The one statement that commits any number of steps, and gives the runs that it has written."""

from functools import cache
from typing import Any

import sqlalchemy as sa

from toolq.records.runs import TERMS_POSITION, Step
from toolq.store import model_calls
from toolq.store.acknowledgements import ACKNOWLEDGE_PREVIOUS_RUNS
from toolq.store.bodies import body_of, encode_body
from toolq.store.budgets import SETTLE_CTES, build_settle_parameters

_MODEL_CALL_COLUMNS = ", ".join(model_calls.COLUMNS)
# Every write is an upsert. That makes a step safe to repeat when its commit went unconfirmed, and
# leaves the planner no choice that it could get wrong while the tables are small. A step that
# timed out may also execute after its successors, so a run's status only moves forward.
_PARTS = {
    "runs": """owned AS (
        INSERT INTO runs
            (id, kind, service, user_id, group_id, status, error_code, owner, epoch, background,
             stored, conversation_id, previous_id, idempotency_key, request_digest, inputs,
             traceparent, inherited_group_id, webhook_due_at, ended_at)
        SELECT id, kind, service, user_id, group_id, status, error_code, owner, epoch, background,
            stored, conversation_id, previous_id, idempotency_key, request_digest, inputs,
            traceparent, inherited_group_id,
            webhook_due_at - interval '1 day', -- Due at once, even if the clock steps back.
            CASE WHEN status NOT IN ('queued', 'running') THEN now() END
        FROM json_populate_recordset(NULL::runs, :runs)
        ON CONFLICT (id) DO UPDATE
            SET status = coalesce(nullif(excluded.status, 'queued'), runs.status),
                error_code = excluded.error_code, idempotency_key = excluded.idempotency_key,
                ended_at = coalesce(runs.ended_at, excluded.ended_at)
            WHERE runs.epoch = excluded.epoch
                AND (runs.ended_at IS NULL OR runs.status = excluded.status)
        RETURNING id, service, user_id, group_id, inherited_group_id
    )""",
    "item_runs": """new_items AS (
        INSERT INTO items (run_id, position, kind, body)
        SELECT run_id, position, kind, convert_from(body, 'UTF8')::json
        FROM unnest(
            CAST(:item_runs AS uuid[]), CAST(:item_positions AS integer[]),
            CAST(:item_kinds AS text[]), CAST(:item_bodies AS bytea[])
        ) AS item (run_id, position, kind, body)
        JOIN owned ON owned.id = run_id
        ON CONFLICT DO NOTHING
    )""",
    "model_calls": f"""new_model_calls AS (
        INSERT INTO model_calls (run_id, service, user_id, group_id, {_MODEL_CALL_COLUMNS})
        SELECT run_id, owned.service, owned.user_id, owned.group_id, {_MODEL_CALL_COLUMNS}
        FROM json_populate_recordset(NULL::model_calls, :model_calls)
        JOIN owned ON owned.id = run_id
        ON CONFLICT (run_id, round) DO UPDATE
            SET {", ".join(f"{name} = excluded.{name}" for name in model_calls.COLUMNS)}
            WHERE model_calls.status = 'running'
    )""",
    # Not fenced: the tokens were used, even if the run has been taken from its owner.
    "settled_ids": SETTLE_CTES,
    "tool_calls": """new_tool_calls AS (
        INSERT INTO tool_calls
            (id, run_id, position, result_position, tool, service, user_id, group_id,
             status, outcome, pool, timeout, idempotent, retries, max_wait, state_key, cache_key,
             parent_id, approval, approved_by, price, inherited_group_id, started_at, ended_at)
        SELECT call.id, run_id, position, result_position, tool,
            owned.service, owned.user_id, owned.group_id, status, outcome, pool, timeout,
            idempotent, retries, max_wait, state_key, cache_key, parent_id, approval, approved_by,
            price, owned.inherited_group_id,
            CASE WHEN status = 'running' THEN now() END, CASE WHEN status = 'ended' THEN now() END
        FROM json_populate_recordset(NULL::tool_calls, :tool_calls) AS call
        JOIN owned ON owned.id = run_id
        ON CONFLICT (id) DO NOTHING
    )""",
    "event_runs": """new_events AS (
        INSERT INTO events (run_id, batch, body)
        SELECT run_id, batch, body
        FROM unnest(
            CAST(:event_runs AS uuid[]), CAST(:event_batches AS integer[]),
            CAST(:event_bodies AS text[])
        ) AS told (run_id, batch, body)
        JOIN owned ON owned.id = run_id
        ON CONFLICT DO NOTHING
    )""",
    "previous_runs": ACKNOWLEDGE_PREVIOUS_RUNS,
    "credential_runs": """new_credentials AS (
        INSERT INTO credentials (run_id, sealed)
        SELECT run_id, sealed
        FROM unnest(CAST(:credential_runs AS uuid[]), CAST(:credentials AS bytea[]))
            AS given (run_id, sealed)
        JOIN owned ON owned.id = run_id
        ON CONFLICT DO NOTHING
    )""",
    "spent_credential_runs": """spent_credentials AS (
        DELETE FROM credentials USING owned
        WHERE run_id = ANY(:spent_credential_runs) AND run_id = owned.id
    )""",
}
"""By the parameter without which each has nothing to do."""
_AS_JSON = "runs", "model_calls", "tool_calls"


def statement_for(steps: list[Step]) -> tuple[sa.TextClause, dict[str, Any]]:
    """Without its idle parts, for each of which Postgres would open a table and its indexes."""
    rows = _rows_of(steps)
    statement = _statement(tuple(name for name in _PARTS if rows[name]))
    return statement, rows | {name: body_of(rows[name]) for name in _AS_JSON if rows[name]}


@cache
def _statement(parts: tuple[str, ...]) -> sa.TextClause:
    return sa.text(f"WITH {', '.join(map(_PARTS.__getitem__, parts))} SELECT id::text FROM owned")


def _rows_of(steps: list[Step]) -> dict[str, list[Any]]:
    placed = [(step.run.id, *placed) for step in steps for placed in step.items.items()]
    told = [(step.run.id, *step.events) for step in steps if step.events]
    calls = [(step.run.id, call) for step in steps for call in step.model_calls]
    sealed = [step for step in steps if step.run.sealed_credentials]
    living = [step.run for step in sealed if not step.status.is_final]
    return {
        # The chains of one round each commit for the same run, which may be written only once.
        "runs": list({step.run.id: _run_row(step) for step in steps}.values()),
        "model_calls": [
            {"run_id": run_id, **model_calls.build_row(call)} for run_id, call in calls
        ],
        **build_settle_parameters([call.settlement for _, call in calls if call.settlement]),
        "tool_calls": [call for step in steps for call in step.tool_calls],
        "item_runs": [run_id for run_id, _, _ in placed],
        "item_positions": [position for _, position, _ in placed],
        "item_kinds": [item.kind for _, _, item in placed],
        "item_bodies": [encode_body(item) for _, _, item in placed],
        "event_runs": [run_id for run_id, _, _ in told],
        "event_batches": [batch for _, batch, _ in told],
        "event_bodies": [body for _, _, body in told],
        "previous_runs": [
            step.run.handling.previous_id
            for step in steps
            if step.run.handling.previous_id and TERMS_POSITION in step.items
        ],
        "credential_runs": [run.id for run in living],
        "credentials": [run.sealed_credentials for run in living],
        "spent_credential_runs": [step.run.id for step in sealed if step.status.is_final],
    }


def _run_row(step: Step) -> dict[str, Any]:
    run, caller, handling = step.run, step.run.caller, step.run.handling
    return {
        "id": run.id,
        "kind": run.kind,
        "service": caller.service,
        "user_id": caller.user,
        "group_id": caller.group,
        "inherited_group_id": caller.inherited_group,
        "status": step.status,
        "error_code": step.error_code,
        "owner": run.owner,
        "epoch": run.epoch,
        "background": handling.background,
        "stored": handling.stored,
        "conversation_id": handling.conversation_id,
        "previous_id": handling.previous_id,
        "idempotency_key": handling.idempotency_key,
        "request_digest": handling.request_digest,
        "inputs": run.inputs,
        "traceparent": run.traceparent,
        "webhook_due_at": "now" if run.has_webhook else None,
    }
