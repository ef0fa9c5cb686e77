"""The tables in which usage is added up."""

from typing import Any

import sqlalchemy as sa

from toolq.records.usage import COUNTS, TOKENS
from toolq.store.schema import Time, metadata


def _sums(count: type[sa.Integer]) -> list[sa.Column[Any]]:
    return [
        *(sa.Column(name, count, nullable=False, server_default="0") for name in COUNTS),
        *(sa.Column(name, sa.BigInteger) for name in TOKENS),
        sa.Column("seconds", sa.Double),
        sa.Column("cost", sa.Numeric),
    ]


def _texts(*names: str, is_key: bool = True) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, primary_key=is_key, nullable=False) for name in names]


def _trend_keys() -> list[sa.Column[Any]]:
    start = sa.Column("start", sa.DateTime, primary_key=True)
    return [*_texts("period"), start, *_texts("kind", "name", "pool", "outcome")]


# A trigger adds a row here as each call ends. Orchestrators move the rows into the next four.
usage_news = sa.Table(
    "usage_news",
    metadata,
    sa.Column("ended_at", Time, nullable=False),
    *_texts("kind", "name", "service", "user_id", "group_id", "pool", "outcome", is_key=False),
    *_sums(sa.Integer),
)

usage_days = sa.Table(
    "usage_days",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    *_texts("kind", "name", "service", "user_id", "group_id"),
    *_sums(sa.Integer),
    sa.Index("usage_days_of_user", sa.text("nullif(user_id, '')"), "day"),
    sa.Index("usage_days_of_group", sa.text("nullif(group_id, '')"), "day"),
)

usage_callers = sa.Table(
    "usage_callers",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    *_texts("service", "user_id", "group_id"),
    *_sums(sa.Integer),
)

usage_trends = sa.Table(
    "usage_trends", metadata, *_trend_keys(), *_texts("service"), *_sums(sa.BigInteger)
)

usage_durations = sa.Table(
    "usage_durations",
    metadata,
    *_trend_keys(),
    sa.Column("bucket", sa.Integer, primary_key=True),
    sa.Column("calls", sa.BigInteger, nullable=False),
)
