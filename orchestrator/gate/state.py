"""Which state a call works on, and whether its group may."""

from orchestrator.catalog import Tool
from orchestrator.gate.refusal import Refusal
from orchestrator.gate.turn import Candidate, TurnPolicy
from toolq.records.results import Outcome
from toolq.records.runs import Run
from toolq.records.state import StateAddress, StateScope


def state_address(tool: Tool, run: Run) -> StateAddress | None:
    if not tool.entry.state_name:
        return None
    caller, scope = run.caller, tool.policy.state_scope
    if scope is StateScope.GLOBAL:
        owner = ""
    elif scope is StateScope.USER and caller.user:
        owner = caller.user
    else:  # Callers with no name must not see each other's state.
        scope, owner = StateScope.CONVERSATION, caller.conversation or run.id
    return StateAddress(
        service=caller.service, name=tool.entry.state_name, scope=scope, owner=owner
    )


class StateOwnership(TurnPolicy):
    """Calls that share a state are admitted one at a time, so its owner can't change meanwhile."""

    def judge(self, candidate: Candidate) -> None:
        if candidate.call.state_group not in (None, candidate.call.caller.owning_group):
            message = f"{candidate.tool.name} has no state for this caller's group."
            raise Refusal(Outcome.STATE_NOT_FOUND, f"{message} Go on without it.")
