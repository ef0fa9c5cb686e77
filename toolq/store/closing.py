"""What becomes of a run's content, in the transaction that ends the run."""

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from toolq.records.calls import Caller
from toolq.records.items import Handover
from toolq.records.runs import END_POSITION, TERMS_POSITION, RunKind, Status, Step
from toolq.store.bodies import decode_items, measure_rows
from toolq.store.conversations import allow_offloading, append
from toolq.store.database import Row
from toolq.store.files import drop_unused_blobs
from toolq.store.groups import UUID_PATTERN
from toolq.store.schema import items, runs

HAS_NO_LIVE_WRITER = f"""
    writer_run_ids IS NOT NULL AND NOT EXISTS (
        SELECT FROM runs WHERE id = ANY(writer_run_ids) AND id <> ALL(:ids) AND (
            ended_at IS NULL
            OR EXISTS (SELECT FROM items WHERE run_id = runs.id AND position = {TERMS_POSITION})
        )
    )
"""
"""A condition on `states`: apart from the runs in `ids`, no writer is open or has content."""

_RUN_AS_STATE_OWNER = f'"conversation","({UUID_PATTERN})"]$'
# A state under the id of a run that isn't stored can be reached only through a retained run.
# One under the id of a deleted response may have been kept for a writer that was still open.
_ERASE = sa.text(f"""
    WITH calls AS (
        SELECT id, state_key FROM tool_calls WHERE run_id = ANY(:ids)
    ), old_items AS (
        DELETE FROM items WHERE run_id = ANY(:ids)
    ), old_events AS (
        DELETE FROM events WHERE run_id = ANY(:ids)
    ), old_states AS (
        DELETE FROM states WHERE key = ANY(ARRAY(
            SELECT state_key FROM calls WHERE state_key IS NOT NULL AND NOT (
                SELECT stored FROM runs
                WHERE id = CAST(substring(state_key FROM '{_RUN_AS_STATE_OWNER}') AS uuid)
            )
        )) AND (
            SELECT bool_or(is_retained) FROM runs WHERE id = ANY(writer_run_ids) AND id <> ALL(:ids)
        ) IS NOT TRUE
    ), orphaned_states AS (
        DELETE FROM states WHERE key = ANY(ARRAY(
            SELECT state_key FROM calls WHERE state_key IS NOT NULL AND (
                SELECT stored AND NOT EXISTS (
                    SELECT FROM items WHERE run_id = runs.id AND position = {TERMS_POSITION}
                )
                FROM runs WHERE id = CAST(substring(state_key FROM '{_RUN_AS_STATE_OWNER}') AS uuid)
            )
        )) AND {HAS_NO_LIVE_WRITER}
    ), released AS (
        UPDATE runs SET is_retained = false WHERE id = ANY(:ids) AND is_retained
    ), uncached AS (
        UPDATE tool_calls SET cache_key = NULL WHERE run_id = ANY(:ids) AND cache_key IS NOT NULL
    )
    DELETE FROM files WHERE call_id = ANY(ARRAY(SELECT id FROM calls)) RETURNING digest
""")
_RETAIN = sa.text(f"""
    UPDATE runs SET is_retained = true WHERE id = ANY(:ids) AND EXISTS (
        SELECT FROM items WHERE run_id = runs.id AND position > inputs AND kind = '{Handover.kind}'
    )
    RETURNING id::text
""")


async def lock_open_runs(connection: AsyncConnection, ids: list[str]) -> dict[str, Row]:
    if not ids:
        return {}
    still_open = sa.select(runs).where(runs.c.id.in_(ids), runs.c.ended_at.is_(None))
    return {row.id: row for row in await connection.execute(still_open.with_for_update())}


async def join_conversation(connection: AsyncConnection, run: Row, status: Status) -> None:
    """`run` is its row from before it ended.

    A turn that failed before anything happened leaves no trace. It can be sent again, and input
    that the model refuses doesn't spoil every later turn.
    """
    if not run.conversation_id or run.status == Status.QUEUED:
        return
    result = await connection.execute(
        sa.select(items.c.kind, sa.cast(items.c.body, sa.Text))
        .where(items.c.run_id == run.id)
        .where(items.c.position > TERMS_POSITION, items.c.position < END_POSITION)
        .order_by(items.c.position)
    )
    rows = result.all()
    await allow_offloading(connection, measure_rows(rows))
    turn = await decode_items(rows)
    if len(turn) > run.inputs or status is Status.CANCELLED:
        author = Caller(
            service=run.service,
            user=run.user_id,
            group=run.group_id,
            inherited_group=run.inherited_group_id,
        )
        await append(connection, run.conversation_id, turn, author, is_turn=True)


async def close_unstored_runs(connection: AsyncConnection, last_steps: list[Step]) -> None:
    """Erase the runs that have ended with these steps, and the retained runs that they continued.

    A chat completion that returns client function calls is retained instead: its client never
    sees the other items, so can't send them back. A failed run's client may still retry.
    """
    completed = [step.run for step in last_steps if step.status is Status.COMPLETED]
    chat_ids = [run.id for run in completed if run.kind is RunKind.CHAT_COMPLETION]
    retained = set(await connection.scalars(_RETAIN, {"ids": chat_ids}) if chat_ids else ())
    continued = [id for run in completed if run.id not in retained for id in run.retained_run_ids]
    await erase(connection, [*{step.run.id for step in last_steps} - retained, *continued])


async def erase(connection: AsyncConnection, run_ids: list[str]) -> None:
    if run_ids and (files := (await connection.execute(_ERASE, {"ids": run_ids})).all()):
        await drop_unused_blobs(connection, [file.digest for file in files])
