"""Finds runs, newest first, in a time that doesn't depend on how many there are.

Each term of a filter has an index of the runs that have ended. A search takes a batch of
candidates from the one that reaches furthest back, and tests them against all the terms. After a
few batches it stops, and says how far it got.
"""

from typing import Any

import sqlalchemy as sa

from toolq.records.browsing import Findings, RunFilter
from toolq.records.runs import Status
from toolq.store.database import Database
from toolq.store.schema import Id, runs, tool_calls

PAGE = 50
_BATCHES = (PAGE + 1, 500, 2000)
_AFTER_EVERY_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff"
_run, _call = runs.c, tool_calls.c
# Literals, or a prepared statement couldn't use the partial indexes.
_FAILED = _call.outcome != sa.literal_column("'ok'")
_NOT_COMPLETED = _run.status != sa.literal_column("'completed'")

Query = sa.Select[Any]


class RunSearch:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def run_of(self, id: str) -> str | None:
        """The id of the run that has this id, or has a tool call with it."""
        query = sa.union_all(
            sa.select(_run.id).where(_run.id == id), sa.select(_call.run_id).where(_call.id == id)
        )
        return next(iter(await self._ids(query)), None)

    async def find(self, wanted: RunFilter, before: str | None = None) -> Findings:
        """A page of them at most, and perhaps fewer though there are more."""
        horizon: str | None = before or _AFTER_EVERY_ID
        # These come first, so that a run which ends meanwhile is found twice rather than never.
        still_open = (
            _matching(wanted).where(_run.ended_at.is_(None)).cte().prefix_with("MATERIALIZED")
        )
        newest = sa.select(still_open).where(still_open.c.id < horizon)
        found = set(await self._ids(newest.order_by(still_open.c.id.desc()).limit(PAGE + 1)))
        reached: list[str] = []
        for size in _BATCHES:
            assert horizon
            candidates, horizon = await self._candidates(wanted, horizon, size)
            among = _run.id == sa.any_(sa.literal(candidates, sa.ARRAY(Id)))
            found.update(await self._ids(_matching(wanted).where(among)))
            reached = sorted((id for id in found if id >= (horizon or "")), reverse=True)
            if len(reached) > PAGE:
                return Findings(run_ids=reached[:PAGE], searched_to=reached[PAGE - 1])
            if not horizon:
                break
        return Findings(run_ids=reached, searched_to=horizon)

    async def _candidates(
        self, wanted: RunFilter, before: str, size: int
    ) -> tuple[list[str], str | None]:
        """With the id before which there may be more."""
        batches = []
        for walk in _walks(wanted, before):
            batches.append(ids := await self._ids(walk.limit(size)))
            if len(ids) < size:
                return ids, None
        furthest = min(batches, key=lambda ids: ids[-1])
        return furthest, furthest[-1]

    async def _ids(self, query: sa.Executable) -> list[str]:
        return [id for (id,) in await self._database.run(query)]


def _labels(wanted: RunFilter) -> list[tuple[sa.ColumnElement[Any], str]]:
    pairs = (
        (_run.user_id, wanted.user),
        (_run.group_id, wanted.group),
        (_run.service, wanted.service),
    )
    return [(column, value) for column, value in pairs if value]


def _matching(wanted: RunFilter) -> Query:
    query = sa.select(_run.id).where(*(column == value for column, value in _labels(wanted)))
    if wanted.status:
        query = query.where(_run.status == wanted.status)
    if wanted.tool or wanted.failed:
        calls = sa.select(sa.true()).where(_call.run_id == _run.id)
        calls = calls.where(_call.tool == wanted.tool) if wanted.tool else calls
        calls = calls.where(_FAILED) if wanted.failed else calls
        # Not EXISTS, for which Postgres may choose to read all the calls of the tool.
        query = query.where(calls.limit(1).scalar_subquery())
    return query


def _walks(wanted: RunFilter, before: str) -> list[Query]:
    """Each gives, newest first, the ids of all the ended runs that match, among others."""
    walks = [_walk(column, value, _run.id, before) for column, value in _labels(wanted)]
    if wanted.status and wanted.status is not Status.COMPLETED:
        walks.append(_walk(_run.status, wanted.status, _run.id, before).where(_NOT_COMPLETED))
    if wanted.tool:
        walks.append(_walk(_call.tool, wanted.tool, _call.run_id, before))
    if wanted.failed:
        failures = sa.select(_call.run_id).where(_FAILED, _call.run_id < before)
        walks.append(failures.order_by(_call.run_id.desc()))
    return walks or [sa.select(_run.id).where(_run.id < before).order_by(_run.id.desc())]


def _walk(column: sa.ColumnElement[Any], value: str, run_id: sa.Column[Any], before: str) -> Query:
    """Only the term's index has this order. Given a plain `=`, Postgres might walk every run."""
    is_the_value = column == sa.any_(sa.literal([value], sa.ARRAY(sa.Text)))
    return (
        sa.select(run_id)
        .where(is_the_value, run_id < before, run_id.table.c.ended_at.is_not(None))
        .order_by(column.desc(), run_id.desc())
    )
