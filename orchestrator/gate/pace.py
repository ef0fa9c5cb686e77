"""`MaxConcurrent` and `RateLimit`, across the cluster.

A queued call counts as starting at any moment. So when workers come back to a backlog, they find
no more in the queue than the rate allows.

A period's calls are counted in full only near the limit. Elsewhere it is enough to add the calls
since the last count to that count: the sum may be too high, and is never too low.
"""

from collections import Counter
from collections.abc import MutableMapping
from copy import replace
from datetime import timedelta

from orchestrator.catalog import Tool
from orchestrator.gate.refusal import Refusal
from orchestrator.gate.turn import Candidate, TurnPolicy
from toolq.records.calls import Load, Lookback
from toolq.records.results import Outcome
from toolq.store.admissions import Sitting

# A tool starts a little after its claim, and not always by the same little.
_MARGIN = timedelta(milliseconds=25)
# A worker learns of a cancel with its next heartbeat.
_TIME_TO_STOP = timedelta(seconds=1)


class Pace(TurnPolicy):
    def __init__(self, last_loads: MutableMapping[Tool, Load]) -> None:
        """It keeps `last_loads` up to date, for the next sitting."""
        self._last_loads = last_loads
        self._admitted: Counter[str] = Counter()

    async def look(self, sitting: Sitting, line: list[Candidate]) -> None:
        waiting = Counter(candidate.tool for candidate in line)

        def has_room(tool: Tool) -> bool:
            load, rate = self._last_loads.get(tool), tool.policy.rate_limit
            return bool(load and rate and load.recent + waiting[tool] <= rate.calls)

        paced = {tool for tool in waiting if tool.policy.rate_limit or tool.policy.max_concurrent}
        earlier = {tool: self._last_loads[tool] for tool in filter(has_room, paced)}
        await self._count(sitting, paced, earlier)
        await self._count(sitting, {tool for tool in earlier if not has_room(tool)}, {})

    async def _count(self, sitting: Sitting, tools: set[Tool], earlier: dict[Tool, Load]) -> None:
        lookbacks = {tool.name: _lookback(tool, earlier.get(tool)) for tool in tools}
        loads = await sitting.loads(lookbacks)
        for tool in tools:
            if load := loads.get(tool.name):  # Else its calls have just been cancelled.
                before = earlier[tool].recent if tool in earlier else 0
                self._last_loads[tool] = replace(load, recent=before + load.recent)

    def judge(self, candidate: Candidate) -> None:
        name, policy = candidate.tool.name, candidate.tool.policy
        if not (load := self._last_loads.get(candidate.tool)):
            return
        if (rate := policy.rate_limit) and load.recent + self._admitted[name] >= rate.calls:
            pause = rate.per + _MARGIN - (load.oldest_recent or timedelta(0))
            raise Refusal(
                Outcome.RATE_LIMITED,
                f"The tool takes {rate.calls} calls in {rate.per.total_seconds():g} s. "
                f"Try again in {pause.total_seconds():.1f} s.",
                retry_after=pause,
            )
        if policy.max_concurrent and load.under_way + self._admitted[name] >= policy.max_concurrent:
            message = f"The tool takes {policy.max_concurrent} calls at a time. Try again later."
            raise Refusal(Outcome.RATE_LIMITED, message)

    def count(self, candidate: Candidate) -> None:
        self._admitted[candidate.tool.name] += 1


def _lookback(tool: Tool, earlier: Load | None) -> Lookback:
    rate = tool.policy.rate_limit
    return Lookback(
        period=rate.per + _MARGIN if rate else timedelta(0),
        after=earlier.counted_at if earlier else None,
        linger=_TIME_TO_STOP if tool.policy.max_concurrent else timedelta(0),
    )
