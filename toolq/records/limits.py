"""Daily quotas, and what admins have changed about them."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from toolq import jsonio

TOKENS = "*tokens"
"""The meter of token budgets. Every other meter is a tool's name, which has no star."""
ALL_TOOLS = "*"


def normalize_id(subject: str | None) -> str:
    """Returns the form in which a block compares users and groups, so that it errs on blocking."""
    return (subject or "").strip().casefold()


class Scope(StrEnum):
    EVERYONE = "everyone"
    SERVICE = "service"
    USER = "user"
    GROUP = "group"


@dataclass(frozen=True, slots=True)
class Account:
    """Whose use of what is counted."""

    meter: str
    scope: Scope
    service: str = ""
    subject: str = ""
    """The user or the group. All calls with no user share the empty one."""

    def key_on(self, day: date) -> str:
        return jsonio.dumps([day, self.meter, self.scope, self.service, self.subject]).decode()


@dataclass(frozen=True, kw_only=True, slots=True)
class Override:
    account: Account
    expires_at: datetime | None = None
    quota: int | None
    """None is a block. An account may have one of each kind."""


@dataclass(frozen=True, kw_only=True, slots=True)
class QuotaRule:
    """A quota as the config sets it, for each account of a meter and scope."""

    meter: str
    scope: Scope
    service: str | None = None
    """Set if it is for this service alone."""
    quota: int


class BudgetReservation(NamedTuple):
    """Capacity that in-flight work holds in each of its budgets, in their unit."""

    id: str
    owner: str
    """The id of the process that must settle it."""
    max_amount: int
    default_amount: int
    """What is charged if the owner dies."""


class Settlement(NamedTuple):
    """Releases a reservation, and charges its budgets the amount that was used."""

    reservation_id: str
    amount: int
