"""The ways in which a provider fails. Each tells the model what it can do next."""

from typing import ClassVar

from toolq import InvalidArguments, Rejected, ToolError

_LONGEST_DETAIL = 300


class ProviderFailure(ToolError):
    event: ClassVar[str]
    advice: ClassVar[str]

    def __init__(self, provider: str, detail: str) -> None:
        detail = " ".join(detail.split())[:_LONGEST_DETAIL]
        super().__init__(f"{provider} {self.event} ({detail}). {self.advice}")


class BadKey(ProviderFailure, Rejected):
    event = "denied access"
    advice = "Don't try again: the operator must check this tool's key."


class QuotaSpent(ProviderFailure, Rejected):
    event = "has no quota or credit left for this account"
    advice = "Don't try again for now."


class Throttled(ProviderFailure, Rejected):
    event = "is getting too many requests"
    advice = "Try again later."


class BadSetup(ProviderFailure, Rejected):
    event = "doesn't work with this tool's settings"
    advice = "Don't try again: the operator must mend them."


class BadRequest(ProviderFailure, InvalidArguments):
    event = "rejected the request"
    advice = "Other arguments may work."


class Unreachable(ProviderFailure, Rejected):
    event = "can't be reached"
    advice = "Try again later."


class ContentRefused(ProviderFailure):
    """It counts against a quota, as a provider may bill for what it filters."""

    event = "refused the content"
    advice = "Don't send it again."


class Fault(ProviderFailure):
    event = "failed"
    advice = "Try again later."


Kind = type[ProviderFailure]


def kind_of_status(status: int) -> Kind | None:
    """What an HTTP status usually means. None for success."""
    match status:
        case 401 | 403:
            return BadKey
        case 402:
            return QuotaSpent
        case 429:
            return Throttled
        case 400 | 413 | 414 | 422:
            return BadRequest
        case _ if status >= 500 or status == 408:
            return Fault
    return BadSetup if status >= 300 else None
