"""Usage reports, and today's use of quotas."""

import asyncio
from datetime import date, datetime, time
from typing import Any

import sqlalchemy as sa

from toolq.records.reports import Question, Report
from toolq.records.usage import COUNTS, TOKENS, Kind, Period, QuotaUse
from toolq.store.database import Database
from toolq.store.installation import InstallationStore
from toolq.store.rollups import Rollups
from toolq.store.sums import usage_callers, usage_days, usage_trends

_SHOWN = *COUNTS, *TOKENS, "cost"
_FULLEST_QUOTAS = sa.text("""
    SELECT * FROM quota_usage_today WHERE quota IS NOT NULL
    ORDER BY used / greatest(quota, 0.5)::float8 DESC LIMIT :most
""")


class UsageStore:
    def __init__(
        self, database: Database, rollups: Rollups, installation: InstallationStore
    ) -> None:
        self._database = database
        self._rollups = rollups
        self._installation = installation
        self._turns = asyncio.Semaphore(2)  # Long reports must not take every connection.

    async def report(self, question: Question) -> Report:
        """Days are in their order. Otherwise the dearest lines come first, then the busiest."""
        await self._rollups.catch_up()
        now, zone = await self._installation.wall_clock()
        since, until = question.days(now.date())
        async with self._turns:
            rows = await self._database.run(_query(question, since, until))
        names = [*question.facets, *_SHOWN]
        total, *lines = (dict(zip(names, row, strict=False)) for row in rows)
        return Report(
            since=since,
            until=until,
            time_zone=zone,
            data=lines[: question.limit],
            has_more=len(lines) > (question.limit or len(lines)),
            total={name: total[name] for name in _SHOWN},
        )

    async def fullest_quotas(self, most: int) -> list[QuotaUse]:
        rows = await self._database.run(_FULLEST_QUOTAS, {"most": most})
        return [
            QuotaUse(**{name: getattr(row, name) for name in QuotaUse.__dataclass_fields__})
            for row in rows
        ]


def _query(question: Question, since: date, until: date) -> sa.Executable:
    """The total first, then the lines that were asked for, and one more if there is one."""
    line = _lines(question, since, until).cte("line").c
    order = [
        *([line.day] if "day" in question.by else []),
        line.cost.desc().nulls_last(),
        (line.tool_calls + line.model_calls).desc(),
        *line[*question.facets],
    ]
    place = sa.func.row_number().over(order_by=order).label("place")
    page = sa.select(*line[*question.facets], *_shown(line), place).order_by(place)
    page = page.offset(question.offset).limit(question.limit and question.limit + 1)
    totals = _shown({name: sa.func.sum(line[name]) for name in _SHOWN})
    total = sa.select(*(sa.null() for _ in question.facets), *totals, sa.literal(0))
    return sa.union_all(page, total).order_by("place")


def _lines(question: Question, since: date, until: date) -> sa.Select[Any]:
    """From the smallest table that has the answer."""
    only = {"service": question.service, "user": question.user, "group": question.group}
    needed = {*question.by, *(facet for facet, value in only.items() if value)}
    day: sa.ColumnElement[date]
    if needed & {"user", "group"}:
        table = usage_days if needed & {"tool", "model"} else usage_callers
        day, in_time = table.c.day, [sa.and_(table.c.day.between(since, until))]
    else:
        table, start = usage_trends, usage_trends.c.start
        first, last = (datetime.combine(each, time()) for each in (since, until))
        day, in_time = (
            sa.cast(start, sa.Date),
            [table.c.period == Period.DAY, start.between(first, last)],
        )

    def column(facet: str) -> sa.ColumnElement[Any]:
        if facet in ("user", "group"):
            return sa.func.nullif(table.c[f"{facet}_id"], sa.literal_column("''"))
        return day if facet == "day" else table.c["service" if facet == "service" else "name"]

    keys = [column(facet).label(facet) for facet in question.facets]
    return (
        sa.select(*keys, *(sa.func.sum(table.c[name]).label(name) for name in _SHOWN))
        .where(*in_time, *(table.c.kind == kind for kind in Kind if kind in question.by))
        .where(*(column(facet) == value for facet, value in only.items() if value))
        .group_by(*keys)
    )


def _shown(sums: Any) -> list[sa.Label[Any]]:
    # With no model call there were no tokens, which isn't the same as unknown ones.
    none = sa.case((sa.func.coalesce(sums["model_calls"], 0) == 0, 0))
    counts = {
        **{name: sa.func.coalesce(sums[name], 0) for name in COUNTS},
        **{name: sa.func.coalesce(sums[name], none) for name in TOKENS},
    }
    return [
        *(sa.cast(count, sa.BigInteger).label(name) for name, count in counts.items()),
        sa.cast(sa.func.trim_scale(sums["cost"]), sa.Text).label("cost"),
    ]
