"""Reads runs for an admin: their sums, their calls in order, and single items of their content."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import chain, groupby, repeat
from typing import Any

import sqlalchemy as sa

from toolq.records.browsing import ModelStep, RunSummary, Timeline, ToolStep
from toolq.records.items import Call, Reasoning
from toolq.records.results import Result
from toolq.records.runs import END_POSITION, TERMS_POSITION, Status
from toolq.store.bodies import item_of
from toolq.store.database import Database, Row

_PREVIEW = 120

_SUMMARIES = sa.text("""
    SELECT id::text, kind, service, user_id AS "user", group_id AS "group", status, error_code,
        background, stored, conversation_id::text, previous_id::text, inputs, created_at, ended_at,
        ARRAY(
            SELECT (tool, count(*)) FROM tool_calls WHERE run_id = run.id
            GROUP BY tool ORDER BY min(created_at), min(abs(position))
        ) AS tools,
        sums.*
    FROM runs AS run, LATERAL (
        SELECT count(*) FILTER (WHERE has_failed) AS failed_calls,
            count(*) FILTER (WHERE is_model) AS model_calls,
            sum(tokens)::bigint AS tokens,
            count(*) FILTER (WHERE is_model AND tokens IS NULL) AS uncounted_calls,
            count(*) FILTER (WHERE is_estimated) AS estimated_calls,
            sum(cost) AS cost,
            count(*) FILTER (WHERE cost IS NULL AND NOT was_free) AS unpriced_calls
        FROM (
            SELECT true, false, false, input_tokens + output_tokens, cost,
                estimated_input_tokens IS NOT NULL
            FROM model_calls WHERE run_id = run.id
            UNION ALL
            SELECT false, outcome <> 'ok', attempts <= free_attempts, NULL, cost, false
            FROM tool_calls WHERE run_id = run.id
        ) AS call (is_model, has_failed, was_free, tokens, cost, is_estimated)
    ) AS sums
    WHERE id = ANY(:ids) ORDER BY run.id DESC
""")

_OUTLINE = sa.text("SELECT position, kind FROM items WHERE run_id = :id ORDER BY position")
_MODEL_CALLS = sa.text("""
    SELECT round::text AS id, model AS name, status, attempts, cost, created_at, started_at,
        ended_at, date_part('epoch', latency) AS seconds,
        input_tokens, output_tokens, cached_tokens, reasoning_tokens, cache_write_tokens,
        estimated_input_tokens, estimated_output_tokens
    FROM model_calls WHERE run_id = :id AND round >= 0 ORDER BY round
""")
# Both sizes are known without unpacking the item.
_TOOL_CALLS = sa.text("""
    SELECT id::text, tool AS name, coalesce(outcome, status) AS status, attempts, cost, created_at,
        started_at, ended_at, date_part('epoch', run_time) AS seconds,
        date_part('epoch', queue_time) AS waited,
        parent_id::text, pool, worker, cached, approval,
        CASE WHEN ended_at IS NULL THEN ARRAY[position] ELSE ARRAY[position, result_position] END
            AS positions,
        (
            SELECT body::text FROM items WHERE run_id = call.run_id AND position = call.position
                AND pg_column_size(body) < 4000 AND pg_column_compression(body) IS NULL
        ) AS small_item
    FROM tool_calls AS call WHERE run_id = :id ORDER BY abs(position)
""")
_ITEMS = sa.text("""
    SELECT position, kind, body::text FROM items WHERE run_id = :id AND position = ANY(:positions)
    ORDER BY abs(position)
""")
_NOW = sa.text("SELECT now()")


class TimelineStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def summaries(self, run_ids: Sequence[str]) -> list[RunSummary]:
        """Newest first."""
        rows = await self._database.run(_SUMMARIES, {"ids": run_ids})
        return [_record(RunSummary, row) for row in rows]

    async def timeline(self, run_id: str) -> Timeline | None:
        """The run is read before its calls, so if it has ended, so have they."""
        if not (run := next(iter(await self.summaries([run_id])), None)):
            return None
        tool_calls, model_calls, outline = [
            await self._database.run(query, {"id": run_id})
            for query in (_TOOL_CALLS, _MODEL_CALLS, _OUTLINE)
        ]
        [(now,)] = await self._database.run(_NOW)
        kinds = {row.position: row.kind for row in outline}
        replies = _replies(kinds, run.inputs, tool_calls)
        tool_steps = [_tool_step(row) for row in tool_calls]
        model_steps = [
            _record(ModelStep, row, positions=positions)
            for row, positions in zip(model_calls, chain(replies, repeat([])), strict=False)
        ]
        return Timeline(
            run=run,
            now=now,
            steps=_in_order(list(_as_sent(model_steps, tool_steps)), tool_steps),
            has_content=TERMS_POSITION in kinds,
            request=[at for at in kinds if TERMS_POSITION < at <= run.inputs],
            ending=_ending(run, kinds, replies),
        )

    async def items(self, run_id: str, positions: Sequence[int]) -> dict[int, Any]:
        """Those that exist, by position."""
        rows = await self._database.run(_ITEMS, {"id": run_id, "positions": positions})
        return {position: item_of(kind, body) for position, kind, body in rows}


def _record[Record: (RunSummary, ModelStep, ToolStep)](
    shape: type[Record], row: Row, **more: Any
) -> Record:
    """Its fields are the row's columns of the same names, and these."""
    names = [field.name for field in fields(shape) if field.init and field.name not in more]
    return shape(**{name: getattr(row, name) for name in names}, **more)


def _tool_step(row: Row) -> ToolStep:
    preview = row.small_item and item_of(Call.kind, row.small_item).arguments[:_PREVIEW]
    return _record(ToolStep, row, preview=preview)


def _replies(kinds: dict[int, str], inputs: int, tool_calls: Sequence[Row]) -> list[list[int]]:
    """The positions of what was said in each round, without its calls. Results part the rounds."""
    # Those were asked for in an earlier run, and come before this one's first round.
    approved = {call.positions[0] for call in tool_calls if call.approval}
    made = [at for at in kinds if inputs < at < END_POSITION and at not in approved]
    return [
        [at for at in reply if kinds[at] != Call.kind]
        for is_a_result, reply in groupby(made, lambda at: kinds[at] == Result.kind)
        if not is_a_result
    ]


def _ending(run: RunSummary, kinds: dict[int, str], replies: list[list[int]]) -> list[int]:
    answer = replies[-1] if replies and run.status == Status.COMPLETED else []
    end = [END_POSITION] if END_POSITION in kinds and run.ended_at else []
    return [at for at in answer if kinds[at] != Reasoning.kind] + end


def _as_sent(model_steps: list[ModelStep], tool_steps: list[ToolStep]) -> Iterator[ModelStep]:
    """A model call is on record before it is sent, and its start only once it is answered."""
    ends = [step.ended_at for step in tool_steps if step.ended_at]
    for step in model_steps:
        if step.started_at:
            yield step
        elif len(ends) == len(tool_steps):
            yield replace(step, started_at=max([step.created_at, *ends]))


def _in_order(
    model_steps: list[ModelStep], tool_steps: list[ToolStep]
) -> list[ModelStep | ToolStep]:
    """A round's calls are recorded together with the model call that follows them."""
    under: dict[str | None, list[ToolStep]] = defaultdict(list)
    for step in tool_steps:
        under[step.parent_id].append(step)
    outermost: list[ModelStep | ToolStep] = [*under[None], *model_steps]
    outermost.sort(key=lambda step: step.created_at)
    return [each for step in outermost for each in (step, *under[step.id])]
