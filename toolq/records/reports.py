"""A usage report, as `toolq usage` and `/v1/usage` are asked for it and give it."""

import calendar
import re
from dataclasses import dataclass, fields
from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from toolq.records.usage import Kind

Facet = Literal["tool", "user", "group", "service", "model", "day"]
Line = dict[str, Any]
"""Its facets, then its sums. The cost is a decimal in a string, since a float would round it."""
_DAYS = re.compile(r"([1-9]\d{0,3}) ?d(?:ays?)?", re.IGNORECASE | re.ASCII)


def _facets(given: object) -> object:
    return given.lower().replace(",", " ").split() if isinstance(given, str) else given


def _first_day(text: str, today: date) -> date:
    if days := _DAYS.fullmatch(text):
        return today - timedelta(days=int(days[1]) - 1)
    return date.fromisoformat(text)


def _since(text: str) -> str:
    try:
        _first_day(text, date.max)
    except ValueError:
        raise ValueError("write a day such as 2027-01-31, or a number of days such as 7d") from None
    return text


def _until(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("write a day such as 2027-01-31") from None


def _month(text: str) -> str:
    try:
        return text if text == "this" else date.fromisoformat(f"{text}-01").isoformat()[:7]
    except ValueError:
        raise ValueError("write a month such as 2027-01") from None


Subject = Annotated[str, Field(min_length=1, max_length=256, pattern=r"^[^\x00]*$")]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    by: Annotated[list[Facet], BeforeValidator(_facets), Field(min_length=1)] = ["tool"]
    since: Annotated[str, AfterValidator(_since)] | None = None
    until: Annotated[str, AfterValidator(_until)] | None = None
    month: Annotated[str, AfterValidator(_month)] | None = None
    service: Subject | None = None
    user: Subject | None = None
    group: Subject | None = None
    limit: int | None = Field(default=None, ge=1, lt=1 << 31)
    offset: int = Field(default=0, ge=0, lt=1 << 31)

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if self.month and (self.since or self.until):
            raise ValueError("give a month, or since and until, but not both")
        if {"tool", "model"} <= set(self.by):
            raise ValueError("a call is of a tool or of a model, so ask by one at a time")
        if self.until and self.since and self.days(date.max)[0].isoformat() > self.until:
            raise ValueError("since is after until")
        return self

    @property
    def facets(self) -> list[Facet]:
        """Users and groups are a service's own, so they are listed with it."""
        own: list[Facet] = ["service"] if {"user", "group"} & set(self.by) else []
        return list(dict.fromkeys([*self.by, *own]))

    @property
    def kinds(self) -> list[Kind]:
        return [kind for kind in Kind if kind in self.by] or list(Kind)

    def days(self, today: date) -> tuple[date, date]:
        """The first and the last. By default these are the 30 that end with `until` or today."""
        if self.month:
            first = today if self.month == "this" else date.fromisoformat(f"{self.month}-01")
            length = calendar.monthrange(first.year, first.month)[1]
            return first.replace(day=1), first.replace(day=length)
        last = date.fromisoformat(self.until) if self.until else today
        # Counting back from the year 1 would overflow.
        return _first_day(self.since or "30d", max(last, date(100, 1, 1))), last


@dataclass(frozen=True, kw_only=True, slots=True)
class Report:
    since: date
    until: date
    time_zone: str
    data: list[Line]
    has_more: bool
    total: Line
    """Of all lines, also those that a limit leaves out."""

    def as_json(self) -> dict[str, Any]:
        return {"object": "list", **{each.name: getattr(self, each.name) for each in fields(self)}}
