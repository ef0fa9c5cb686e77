"""Calls by the hour, by the day and in all, with how long they took: for charts and metrics."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import array

from toolq.records.usage import BOUNDS, TALLIES, Kind, Period, Tally, Trend
from toolq.store.database import Database
from toolq.store.rollups import Rollups
from toolq.store.sums import usage_durations, usage_trends

Aspect = Literal["start", "name", "pool", "outcome"]
_trend, _duration = usage_trends.c, usage_durations.c
_SOURCES = {
    **_trend,
    "calls": _trend.tool_calls + _trend.model_calls,
    "errors": _trend.tool_errors + _trend.model_errors,
}
_SUMS = [sa.cast(sa.func.sum(_SOURCES[name]), _SOURCES[name].type).label(name) for name in TALLIES]


class TrendStore:
    def __init__(self, database: Database, rollups: Rollups) -> None:
        self._database = database
        self._rollups = rollups

    async def read(
        self, period: Period, *, by: Sequence[Aspect] = (), since: datetime = datetime.min
    ) -> list[Trend]:
        """By kind and by these aspects, in their order. `since` is on the clock of `start`."""
        await self._rollups.catch_up()
        keys = ["kind", *by]

        def summed(table: sa.Table, names: list[str], *sums: sa.Label[Any]) -> sa.Subquery:
            in_time = table.c.period == period, table.c.start >= since
            columns = table.c[*names]
            return sa.select(*columns, *sums).where(*in_time).group_by(*columns).subquery()

        tallies = summed(usage_trends, keys, *_SUMS)
        calls = sa.cast(sa.func.sum(_duration.calls), sa.BigInteger).label("calls")
        counted = summed(usage_durations, [*keys, "bucket"], calls).c
        pairs = sa.func.array_agg(array([counted.bucket, counted.calls])).label("buckets")
        timed = sa.select(*counted[*keys], pairs).group_by(*counted[*keys]).subquery()
        rows = await self._database.run(
            sa.select(tallies, timed.c.buckets)
            .outerjoin(timed, sa.tuple_(*timed.c[*keys]) == sa.tuple_(*tallies.c[*keys]))
            .order_by(*tallies.c[*keys])
        )
        return [
            Trend(
                kind=Kind(row.kind),
                **{aspect: getattr(row, aspect) for aspect in by},
                tally=Tally(**{name: getattr(row, name) for name in TALLIES}),
                durations={BOUNDS[bucket]: calls for bucket, calls in sorted(row.buckets or ())},
            )
            for row in rows
        ]
