"""Reads runs back: to show one, to follow it, to build on it, or to go on with it."""

from copy import replace
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa

from toolq.batching import Batcher
from toolq.offloading import offload
from toolq.records.calls import Caller, CallStatus, ToolCall
from toolq.records.items import Item
from toolq.records.runs import (
    END_POSITION,
    TERMS_POSITION,
    Handling,
    Run,
    RunKind,
    Status,
    StoredRun,
)
from toolq.records.terms import End, Terms, ToolScope
from toolq.store import model_calls
from toolq.store.bodies import decode_items, item_of, measure_rows
from toolq.store.database import Database, Row
from toolq.store.groups import RUN_OWNING_GROUP

# One statement, so that a call is either open or has its result.
_RUNS = sa.text(f"""
    SELECT id::text, kind, service, user_id, group_id, status, owner::text, epoch, background,
        stored, conversation_id::text, previous_id::text, idempotency_key, request_digest, inputs,
        traceparent,
        ARRAY(
            SELECT (position, kind, body::text) FROM items
            WHERE run_id = runs.id AND (:with_inputs OR position NOT BETWEEN 1 AND runs.inputs)
            ORDER BY position
        ) AS contents,
        ARRAY(
            SELECT ({", ".join(model_calls.COLUMNS)})
            FROM model_calls WHERE run_id = runs.id AND round >= 0 ORDER BY round
        ) AS model_calls,
        ARRAY(
            SELECT (id::text, tool, position, result_position, status, pool,
                max_wait, state_key, cache_key)
            FROM tool_calls WHERE run_id = runs.id AND ended_at IS NULL
        ) AS open_calls,
        (SELECT coalesce(max(batch), 0) FROM events WHERE run_id = runs.id) AS event_batches,
        {RUN_OWNING_GROUP} AS owning_group,
        (SELECT sealed FROM credentials WHERE run_id = runs.id)
    FROM runs WHERE id = ANY(:ids)
""")

_NEWS = sa.text("""
    SELECT (SELECT ended_at IS NOT NULL FROM runs WHERE id = reader.run) AS has_ended,
        ARRAY(
            SELECT body FROM events WHERE run_id = reader.run AND batch > reader.seen
            ORDER BY batch LIMIT :most
        ) AS batches
    FROM unnest(CAST(:ids AS uuid[]), CAST(:seen AS integer[])) WITH ORDINALITY
        AS reader (run, seen, place)
    ORDER BY place
""")

_KEYED = sa.text("""
    SELECT (
        SELECT (id::text, request_digest) FROM runs
        WHERE service = asked.service AND idempotency_key = asked.key
    ) AS found
    FROM unnest(CAST(:services AS text[]), CAST(:keys AS text[])) WITH ORDINALITY
        AS asked (service, key, place)
    ORDER BY place
""")

# A completed run counts too: only its client knows whether the reply arrived.
_UNANSWERED_TWIN = sa.text("""
    SELECT run.id::text, has_acted FROM (
        SELECT id, ended_at,
            background OR EXISTS (
                SELECT FROM tool_calls WHERE run_id = runs.id AND pool IS NOT NULL
                    AND NOT idempotent AND (attempts > 0 OR ended_at IS NULL)
            ) AS has_acted
        FROM runs WHERE request_digest = :digest AND service = :service AND id <= :newest
            AND idempotency_key IS NULL
        ORDER BY id DESC LIMIT 20
    ) AS run
    WHERE ended_at IS NULL OR has_acted AND ended_at > now() - CAST(:counts_within AS interval)
    ORDER BY has_acted DESC, run.id DESC LIMIT 1
""")
_LAST_OF_ALL_IDS = "f" * 32

_LINEAGE = sa.text("""
    WITH RECURSIVE lineage AS (
        SELECT CAST(:id AS uuid) AS id, 0 AS age
        UNION ALL
        SELECT (SELECT previous_id FROM runs WHERE id = lineage.id), age + 1
        FROM lineage WHERE id IS NOT NULL
    )
    SELECT kind, body::text FROM lineage, LATERAL (
        SELECT * FROM items WHERE run_id = lineage.id AND position > :terms AND position < :end
        ORDER BY position
    ) AS item
    ORDER BY age DESC, position
""")
_RUN_THAT_USED = sa.text("SELECT run_id::text FROM tool_calls WHERE approval = ANY(:refs) LIMIT 1")
_MOST_BATCHES = 500


@dataclass(frozen=True, kw_only=True, slots=True)
class News:
    batches: list[str]
    is_the_last: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Twin:
    run_id: str
    has_acted: bool
    """Whether it has called a tool that may not run twice, or runs in the background."""


class Archive:
    """Each kind of read takes one connection, however many readers there are."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._runs = Batcher(partial(self._read_runs, with_inputs=True), most=32)
        self._runs_without_inputs = Batcher(partial(self._read_runs, with_inputs=False), most=32)
        self._news = Batcher(self._read_news)
        self._keys = Batcher(self._read_keys)
        self._lineages = Batcher(self._read_lineages, most=1)

    async def run(
        self, id: str, service: str | None = None, *, with_inputs: bool = True
    ) -> StoredRun | None:
        """None if there is none, or it isn't this service's."""
        found = await (self._runs if with_inputs else self._runs_without_inputs).submit(id)
        return found if found and service in (None, found.run.caller.service) else None

    async def news(self, run_id: str, *, seen: int) -> News:
        """The batches of events after the first `seen`."""
        return await self._news.submit((run_id, seen))

    async def keyed(self, service: str, idempotency_key: str) -> tuple[str, str] | None:
        """The id of the run that has this key, and the digest of its request."""
        return await self._keys.submit((service, idempotency_key))

    async def unanswered_twin(
        self,
        service: str,
        request_digest: str,
        *,
        counts_within: timedelta,
        no_newer_than: str | None,
    ) -> Twin | None:
        """A recent run of an equal request that it would do harm to repeat, or the newest open one.

        `counts_within` is from a run's end. An acknowledged run has no digest, so it isn't found.
        """
        parameters = {
            "service": service,
            "digest": request_digest,
            "counts_within": counts_within,
            "newest": no_newer_than or _LAST_OF_ALL_IDS,
        }
        for row in await self._database.run(_UNANSWERED_TWIN, parameters):
            return Twin(run_id=row.id, has_acted=row.has_acted)
        return None

    async def run_that_used(self, approvals: list[str]) -> str | None:
        """The id of one that has used any of these."""
        rows = await self._database.run(_RUN_THAT_USED, {"refs": approvals})
        return rows[0].run_id if rows else None

    async def lineage(self, run_id: str) -> list[Item]:
        """The items of a run that has ended, after those of all the runs that it builds on."""
        return await self._lineages.submit(run_id)

    async def _read_runs(self, ids: list[str], *, with_inputs: bool) -> list[StoredRun | None]:
        rows = await self._database.run(_RUNS, {"ids": ids, "with_inputs": with_inputs})
        size = sum(measure_rows(row.contents) for row in rows)
        found = await offload(size, lambda: {row.id: _stored(row) for row in rows})
        return [found.get(id) for id in ids]

    async def _read_news(self, readers: list[tuple[str, int]]) -> list[News]:
        ids, seen = zip(*readers, strict=True)
        rows = await self._database.run(_NEWS, {"ids": ids, "seen": seen, "most": _MOST_BATCHES})
        return [
            News(
                batches=row.batches,
                is_the_last=row.has_ended is not False and len(row.batches) < _MOST_BATCHES,
            )
            for row in rows
        ]

    async def _read_keys(self, asked: list[tuple[str, str]]) -> list[tuple[str, str] | None]:
        services, keys = zip(*asked, strict=True)
        rows = await self._database.run(_KEYED, {"services": services, "keys": keys})
        return [row.found for row in rows]

    async def _read_lineages(self, ids: list[str]) -> list[list[Item]]:
        parameters = {"id": ids[0], "terms": TERMS_POSITION, "end": END_POSITION}
        return [await decode_items(await self._database.run(_LINEAGE, parameters))]


def _stored(row: Row) -> StoredRun:
    open_calls = {call[0]: _open_call(row.id, *call) for call in row.open_calls}
    # An earlier attempt's failure may lie there.
    unsettled = {call.result_position for call in open_calls.values()}
    items = {at: item_of(kind, body) for at, kind, body in row.contents if at not in unsettled}
    terms: Terms | None = items.pop(TERMS_POSITION, None)
    known = Caller(service=row.service, user=row.user_id, group=row.group_id)
    caller = terms.caller if terms else known
    if row.owning_group and not caller.owning_group:  # It was assigned after the terms were stored.
        caller = replace(caller, inherited_group=row.owning_group)
    run = Run(
        id=row.id,
        kind=RunKind(row.kind),
        caller=caller,
        owner=row.owner,
        epoch=row.epoch,
        sealed_credentials=row.sealed,
        scope=terms.scope if terms else ToolScope(),
        retained_run_ids=terms.retained_run_ids if terms else (),
        handling=Handling(**{name: getattr(row, name) for name in Handling.__struct_fields__}),
        inputs=row.inputs,
        traceparent=row.traceparent,
    )
    return StoredRun(
        run=run,
        status=Status(row.status),
        terms=terms,
        end=items.pop(END_POSITION, End()),
        items=items,
        model_calls=[model_calls.parse_row(call) for call in row.model_calls],
        open_calls=open_calls,
        event_batches=row.event_batches,
    )


def _open_call(run_id: str, *fields: Any) -> ToolCall:
    id, tool, position, result_position, status, pool, max_wait, state_key, cache_key = fields
    return ToolCall(
        id=id,
        run_id=run_id,
        tool=tool,
        position=position,
        result_position=result_position,
        status=CallStatus(status),
        pool=pool,
        max_wait=max_wait,
        state_key=state_key,
        cache_key=cache_key,
    )
