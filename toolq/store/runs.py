"""Writes runs, step by step."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from toolq.batching import Batcher, PartitionedBatcher
from toolq.errors import AlreadyTaken
from toolq.offloading import offload
from toolq.records.calls import Ending
from toolq.records.items import Handover
from toolq.records.results import CUT_OFF
from toolq.records.runs import END_POSITION, Abort, ModelCall, Run, Status, Step
from toolq.records.terms import End, Failure
from toolq.store.bodies import body_of
from toolq.store.calls import END_CALLS, HOLDS, end_parameters, hold_of
from toolq.store.closing import close_unstored_runs, erase, join_conversation, lock_open_runs
from toolq.store.database import Database
from toolq.store.model_calls import CHARGE_PENDING, USAGE_COLUMNS, build_row
from toolq.store.processes import NOTE_A_TAKING
from toolq.store.schema import credentials, items, model_calls, runs, tool_calls
from toolq.store.steps import statement_for

# Two turns that can't see each other yet may both pass this test. A unique index stops the second.
_TAKE_TURN = sa.text("""
    UPDATE runs AS run SET status = 'running'
    WHERE id = :id AND epoch = :epoch AND id = (
        SELECT id FROM runs WHERE conversation_id = run.conversation_id AND ended_at IS NULL
        ORDER BY status = 'queued', created_at, id LIMIT 1
    )
    RETURNING id
""")
_FIRST_IN_LINE = sa.text("""
    SELECT DISTINCT ON (conversation_id) id::text FROM runs
    WHERE conversation_id = ANY(:conversations) AND ended_at IS NULL
    ORDER BY conversation_id, status = 'queued', created_at, id
""")
_ADD_TOOL_MODEL_CALLS = sa.text(f"""
    INSERT INTO model_calls (
        run_id, tool_call_id, service, user_id, group_id, ended_at, round, status,
        {", ".join(USAGE_COLUMNS)}
    )
    SELECT call.run_id, call.id, call.service, call.user_id, call.group_id, now(), round,
        made.status, {", ".join(f"made.{name}" for name in USAGE_COLUMNS)}
    FROM tool_calls AS call, json_populate_recordset(NULL::model_calls, :rows) AS made
    WHERE call.id = :tool_call_id
    ON CONFLICT DO NOTHING
""")


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._steps = PartitionedBatcher(self._commit_steps)
        self._turns = Batcher(self._take_turns)

    async def commit(self, step: Step) -> bool:
        """False if the run was taken from its owner. Then nothing is written.

        Raises AlreadyTaken if another run has its idempotency key, or has used its approval.
        """
        return await self._steps.submit(step, key=step.run.id, size=step.size)

    async def take_turn(self, run: Run) -> bool:
        """Starts a queued run, if it is the next of its conversation."""
        return await self._turns.submit(run)

    async def abort(
        self,
        run_id: str,
        status: Status,
        failure: Failure | None = None,
        *,
        epoch: int | None = None,
        frees_its_key: bool = False,
    ) -> Abort | None:
        """Ends a run from outside its loop, fences its owner off and answers its open calls.

        Its owner gives the `epoch`, so as not to end what another has taken over.
        """
        # A step whose caller has gone may still be on its way, even the run's first.
        await self._steps.wait_until_flushed(run_id)
        still_open = tool_calls.c.run_id == run_id, tool_calls.c.ended_at.is_(None)
        unanswered = model_calls.c.run_id == run_id, model_calls.c.status == Status.RUNNING
        async with self._database.transaction() as connection:
            run = (await lock_open_runs(connection, [run_id])).get(run_id)
            if not run or epoch not in (None, run.epoch):
                return None
            await connection.execute(
                runs.update()
                .where(runs.c.id == run_id)
                .values(
                    status=status,
                    error_code=failure and failure.code,
                    epoch=run.epoch + 1,
                    idempotency_key=None if frees_its_key else run.idempotency_key,
                    ended_at=sa.func.now(),
                )
            )
            await connection.execute(credentials.delete().where(credentials.c.run_id == run_id))
            rows = await connection.execute(HOLDS.where(*still_open).with_for_update(of=tool_calls))
            if endings := [Ending(hold=hold_of(row), result=CUT_OFF) for row in rows]:
                await connection.execute(END_CALLS, end_parameters(endings))
                # It was recorded with these calls, and would only have been sent after them.
                await connection.execute(model_calls.delete().where(*unanswered))
            else:
                cut_off = model_calls.update().values(status=status, ended_at=sa.func.now())
                await connection.execute(cut_off.values(CHARGE_PENDING).where(*unanswered))
            # The caller never got them, so can't be asked to answer them.
            undelivered = items.c.kind == Handover.kind, items.c.position > run.inputs
            await connection.execute(items.delete().where(items.c.run_id == run_id, *undelivered))
            if failure:
                end = {"position": END_POSITION, "kind": End.kind, "body": End(failure=failure)}
                await connection.execute(insert(items).values(run_id=run_id, **end))
            await join_conversation(connection, run, status)
            await erase(connection, [] if run.stored else [run_id])
            if epoch is None:
                await connection.execute(NOTE_A_TAKING)
        return Abort(cut_off=endings)

    async def amend_model_call(self, run: Run, call: ModelCall) -> None:
        """Store the usage of a call whose run has stopped before it could commit it.

        It replaces the estimate that an abort has charged. After a takeover it does nothing.
        """
        await self._steps.wait_until_flushed(run.id)
        row = build_row(call)
        epoch_before_abort = runs.c.epoch - sa.cast(runs.c.ended_at.is_not(None), sa.Integer)
        await self._database.run(
            model_calls.update()
            .where(model_calls.c.run_id == run.id, model_calls.c.round == call.round)
            .where(model_calls.c.status != Status.COMPLETED)
            .where(sa.exists().where(runs.c.id == run.id, epoch_before_abort == run.epoch))
            .values({name: row.get(name) for name in USAGE_COLUMNS})
        )

    async def add_tool_model_calls(self, tool_call_id: str, calls: list[ModelCall]) -> None:
        """Store the model calls that a tool has made itself. Their rounds are negative."""
        rows = body_of([build_row(call) for call in calls])
        await self._database.run(
            _ADD_TOOL_MODEL_CALLS, {"tool_call_id": tool_call_id, "rows": rows}
        )

    async def _take_turns(self, queued: list[Run]) -> list[bool]:
        """The end of a turn wakes its whole line, of which only the first need try."""
        hopeful = {run.id for run in queued}
        conversations = {run.handling.conversation_id for run in queued}
        if len(conversations) < len(queued):
            rows = await self._database.run(_FIRST_IN_LINE, {"conversations": list(conversations)})
            hopeful = {row.id for row in rows}
        return [run.id in hopeful and await self._take_turn(run) for run in queued]

    async def _take_turn(self, run: Run) -> bool:
        try:
            return bool(await self._database.run(_TAKE_TURN, {"id": run.id, "epoch": run.epoch}))
        except AlreadyTaken:
            return False

    async def _commit_steps(self, steps: list[Step]) -> list[bool]:
        closing = [
            step
            for step in steps
            if step.status.is_final
            and (step.run.handling.conversation_id or not step.run.handling.stored)
        ]
        statement = await offload(max(step.size for step in steps), statement_for, steps)
        if closing:
            owned = await self._commit_and_close(statement, closing)
        else:
            owned = {row.id for row in await self._database.run(*statement)}
        return [step.run.id in owned for step in steps]

    async def _commit_and_close(
        self, statement: tuple[sa.TextClause, dict[str, Any]], closing: list[Step]
    ) -> set[str]:
        turns = {step.run.id: step.status for step in closing if step.run.handling.conversation_id}
        async with self._database.transaction() as connection:
            # One that is no longer open is a repeat, and has joined already.
            open_turns = await lock_open_runs(connection, list(turns))
            owned = {row.id for row in await connection.execute(*statement)}
            for run_id in owned.intersection(open_turns):
                await join_conversation(connection, open_turns[run_id], turns[run_id])
            unstored = [step for step in closing if not step.run.handling.stored]
            await close_unstored_runs(connection, [s for s in unstored if s.run.id in owned])
        return owned
