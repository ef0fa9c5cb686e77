"""What the policies have in common that judge a call when it is about to be queued."""

from dataclasses import dataclass, field

from orchestrator.catalog import Tool
from toolq.records.calls import WaitingCall
from toolq.records.results import Result
from toolq.store.admissions import Sitting


@dataclass(frozen=True, slots=True)
class Candidate:
    call: WaitingCall
    tool: Tool
    charges: list[str] = field(default_factory=list)
    """The keys of the quotas that it will use."""


class TurnPolicy:
    """One lives for one sitting."""

    async def look(self, sitting: Sitting, line: list[Candidate]) -> None:
        """Reads what it must know for all of them."""

    def judge(self, candidate: Candidate) -> Result | None:
        """Gives a result if the call needn't run. A Refusal as `rate_limited` makes it wait."""

    def count(self, candidate: Candidate) -> None:
        """Notes that the call will run."""
