"""The one way in which the gate says no."""

from datetime import timedelta

from toolq.records.results import Outcome, Result


class Refusal(Exception):
    """Its message is for the model, and says what to do instead."""

    tool: str | None = None
    """The true name of the tool whose call is refused, which may have come under an alias."""

    def __init__(
        self, outcome: Outcome, message: str, *, retry_after: timedelta | None = None
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.retry_after = retry_after

    @property
    def result(self) -> Result:
        seconds = None if self.retry_after is None else self.retry_after.total_seconds()
        return Result.failure(self.outcome, str(self), seconds)
