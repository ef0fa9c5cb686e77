"""Usage over a day, a week or a month, and the quotas that are nearest to their limits."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from datetime import timedelta
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from orchestrator.api.console.access import admit_operator, reply
from orchestrator.api.requests import read_query
from toolq.records.usage import Kind, Period, Tally, Trend

router = APIRouter()
_SPANS = {"day": (Period.HOUR, 24), "week": (Period.DAY, 7), "month": (Period.DAY, 30)}
_MOST_LISTED = 10


class Choice(BaseModel):
    span: Literal["day", "week", "month"] = "day"


@router.get("/console/api/overview")
async def read_overview(request: Request) -> Response:
    store = (await admit_operator(request)).store
    period, length = _SPANS[read_query(request, Choice).span]
    now, zone = await store.installation.wall_clock()
    last, step = now.replace(minute=0, second=0, microsecond=0), timedelta(hours=1)
    if period is Period.DAY:
        last, step = last.replace(hour=0), timedelta(days=1)
    starts = [last - step * ago for ago in reversed(range(length))]

    over_time, by_name = await asyncio.gather(
        store.trends.read(period, by=["start"], since=starts[0]),
        store.trends.read(period, by=["name"], since=starts[0]),
    )
    by_name.sort(key=lambda trend: -trend.tally.calls)
    return reply(
        {
            "time_zone": zone,
            "period": period,
            "total": _by_kind(over_time),
            "series": [
                {"start": start, **_by_kind([each for each in over_time if each.start == start])}
                for start in starts
            ],
            "busiest": {kind: _busiest(kind, by_name) for kind in Kind},
            "quotas": await store.usage.fullest_quotas(_MOST_LISTED),
        }
    )


def _by_kind(trends: list[Trend]) -> dict[str, Any]:
    return {
        kind: _figures(_merged(kind, [each for each in trends if each.kind is kind]))
        for kind in Kind
    }


def _busiest(kind: Kind, by_name: list[Trend]) -> list[dict[str, Any]]:
    of_kind = [trend for trend in by_name if trend.kind is kind]
    return [{"name": trend.name, **_figures(trend)} for trend in of_kind[:_MOST_LISTED]]


def _merged(kind: Kind, trends: Iterable[Trend]) -> Trend:
    tally, durations = Tally(), Counter[float]()
    for trend in trends:
        tally += trend.tally
        durations.update(trend.durations)
    return Trend(kind=kind, tally=tally, durations=durations)


def _figures(trend: Trend) -> dict[str, Any]:
    return {**asdict(trend.tally), "p95": trend.quantile(0.95)}
