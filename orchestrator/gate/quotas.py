"""Daily quotas of calls and of tokens."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from orchestrator.catalog import Tool
from orchestrator.gate.overrides import Overrides, accounts_of
from orchestrator.gate.refusal import Refusal
from orchestrator.gate.turn import Candidate, TurnPolicy
from toolq.config import Config
from toolq.records.calls import Caller
from toolq.records.limits import TOKENS, Account, QuotaRule, Scope
from toolq.records.results import Outcome
from toolq.store.admissions import Sitting

Limits = tuple[int | None, int | None, int | None, int | None]
"""For everyone, the service, the user and the group."""
_WHOSE = {
    Scope.EVERYONE: "The",
    Scope.SERVICE: "This service's",
    Scope.USER: "This user's",
    Scope.GROUP: "This group's",
}


@dataclass(frozen=True, slots=True)
class Quota:
    account: Account
    most: int
    now: datetime
    """In the zone whose days count."""

    @property
    def key(self) -> str:
        return self.account.key_on(self.now.date())

    def require_room(self, used: int) -> None:
        if used < self.most:
            return
        midnight = datetime.combine(self.now.date() + timedelta(days=1), time(), self.now.tzinfo)
        what = "tokens" if self.account.meter == TOKENS else f"calls of {self.account.meter}"
        raise Refusal(
            Outcome.QUOTA_EXCEEDED,
            f"{_WHOSE[self.account.scope]} daily quota of {self.most} {what} is used up. "
            f"It resets at {midnight.isoformat()}.",
            retry_after=midnight.astimezone(UTC) - self.now,
        )


class Quotas:
    """Says which quotas apply: those of the config, as the admins' overrides have changed them."""

    def __init__(self, config: Config, overrides: Overrides) -> None:
        self._config = config
        self._zone: ZoneInfo = config.tool_system.quota_time_zone
        self._overrides = overrides

    def on_calls(self, caller: Caller, tool: Tool) -> list[Quota]:
        return self._in_force(caller, tool.name, *_of_calls(tool))

    def on_tokens(self, caller: Caller) -> list[Quota]:
        return self._in_force(caller, TOKENS, *self._of_tokens(caller.service))

    def rules(self, tools: Iterable[Tool]) -> list[QuotaRule]:
        """All that the config sets."""
        meters: list[tuple[str, str | None, Limits]] = [
            *((tool.name, None, _of_calls(tool)) for tool in tools),
            *((TOKENS, name, self._of_tokens(name)) for name in (None, *self._config.services)),
        ]
        return [
            QuotaRule(meter=meter, scope=scope, service=service, quota=most)
            for meter, service, limits in meters
            for scope, most in zip(Scope, limits, strict=True)
            if most is not None
        ]

    def _of_tokens(self, service_name: str | None) -> Limits:
        system, service = self._config.tool_system, self._config.services.get(service_name or "")
        own = service.max_tokens_per_day if service else None
        per_service = system.max_tokens_per_service_per_day if own is None else own
        return None, per_service, system.max_tokens_per_user_per_day, None

    def _in_force(self, caller: Caller, meter: str, *configured: int | None) -> list[Quota]:
        if configured.count(None) == len(configured) and not self._overrides.concern(caller):
            return []
        now = datetime.now(self._zone)
        return [
            Quota(account, most, now)
            for account, usual in zip(accounts_of(caller, meter), configured, strict=True)
            if account and (most := self._overrides.quota(account, usual)) is not None
        ]


def _of_calls(tool: Tool) -> Limits:
    policy = tool.policy
    overall = policy.max_calls_per_day, policy.max_generations_per_day
    return (
        min((most for most in overall if most is not None), default=None),
        policy.max_calls_per_service_per_day,
        policy.max_calls_per_user_per_day,
        policy.max_calls_per_group_per_day,
    )


class CallQuotas(TurnPolicy):
    """A call is charged in the commit that queues it, and refunded in the one that ends it."""

    def __init__(self, quotas: Quotas) -> None:
        self._quotas = quotas

    async def look(self, sitting: Sitting, line: list[Candidate]) -> None:
        self._due = {
            each.call.hold.id: {
                quota.key: quota for quota in self._quotas.on_calls(each.call.caller, each.tool)
            }
            for each in line
            if not each.call.is_charged
        }
        self._used = Counter(
            await sitting.used({key for quotas in self._due.values() for key in quotas})
        )

    def judge(self, candidate: Candidate) -> None:
        for key, quota in self._due.get(candidate.call.hold.id, {}).items():
            quota.require_room(self._used[key])

    def count(self, candidate: Candidate) -> None:
        candidate.charges.extend(self._due.get(candidate.call.hold.id, ()))
        self._used.update(candidate.charges)
