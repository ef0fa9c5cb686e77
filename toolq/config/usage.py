"""`Prices` and `Retention`."""

from datetime import timedelta
from typing import Self

from pydantic import Field, model_validator

from toolq.config.base import Dollars, Section


class ModelPrice(Section):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    cache_write: Dollars | None = None


class Retention(Section):
    """What isn't set is kept for good."""

    content_days: int | None = Field(default=None, ge=1, le=36_500)
    call_days: int | None = Field(default=None, ge=1, le=36_500)

    @model_validator(mode="after")
    def _content_goes_first(self) -> Self:
        if self.call_days and self.call_days < (self.content_days or self.call_days + 1):
            raise ValueError(
                "CallDays deletes content too, so set ContentDays, to as many or fewer"
            )
        return self

    @property
    def ages(self) -> tuple[timedelta, timedelta | None] | None:
        """At which content goes, and the rows of calls. None if nothing does."""
        if not self.content_days:
            return None
        return timedelta(self.content_days), timedelta(self.call_days) if self.call_days else None
