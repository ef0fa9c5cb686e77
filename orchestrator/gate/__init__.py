"""Decides which tools a caller sees and which calls may run. It never dispatches.

A call is judged twice. `decide` does so at once, from memory. If the tool has a limit that spans
the cluster, the call is then born waiting, and `turn_policies` judge it under Postgres's lock.
"""

import difflib
import logging
from datetime import timedelta
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

from msgspec import Struct

from orchestrator.catalog import Catalog, Tool
from orchestrator.gate.arguments import ArgumentCheck
from orchestrator.gate.budgets import Budgets
from orchestrator.gate.cache import Cache, cache_key
from orchestrator.gate.check_process import CheckProcessPool
from orchestrator.gate.overrides import Overrides
from orchestrator.gate.pace import Pace
from orchestrator.gate.permissions import Access, LateBlocks, forbidden
from orchestrator.gate.quotas import CallQuotas, Quota, Quotas
from orchestrator.gate.refusal import Refusal
from orchestrator.gate.state import StateOwnership, state_address
from orchestrator.gate.turn import TurnPolicy
from toolq.config import Config
from toolq.large_json import estimate_parsed_size
from toolq.offloading import offload
from toolq.records.calls import Caller, Load
from toolq.records.items import Call
from toolq.records.limits import ALL_TOOLS, BudgetReservation
from toolq.records.results import Outcome
from toolq.records.runs import Run
from toolq.records.terms import ToolScope
from toolq.store import Store

log = logging.getLogger(__name__)
FAILED = Refusal(Outcome.UNAVAILABLE, "The call could not be checked, so it did not run.")
_MOST_NAMED = 20
_WAIT, _WAIT_FOR_STATE = timedelta(seconds=30), timedelta(minutes=10)


class Admission(Struct, frozen=True, kw_only=True):
    tool: Tool
    arguments: str
    """A JSON object that fits the tool's schema."""
    state_key: str | None
    cache_key: str | None
    max_wait: timedelta | None
    """None if it needn't wait for its turn."""
    needs_approval: bool


class Gate:
    def __init__(
        self,
        config: Config,
        catalog: Catalog,
        overrides: Overrides,
        store: Store,
        check_processes: CheckProcessPool,
    ) -> None:
        self._catalog = catalog
        self._check_processes = check_processes
        self._access = Access(config, overrides)
        self.quotas = Quotas(config, overrides)
        self._overrides = overrides
        self._limits = store.limits
        self._budgets = Budgets(store.budgets)
        self._services = config.services
        self._last_loads: WeakKeyDictionary[Tool, Load] = WeakKeyDictionary()
        self._salt = store.installation.salt
        self._most_calls = config.tool_system.max_tools_per_request
        self.max_rounds = config.tool_system.max_rounds

    def offer(self, caller: Caller, only: frozenset[str] | None = None) -> tuple[Tool, ...]:
        tools = self._catalog.tools.values()
        return self._access.permitted(
            caller, tools if only is None else (t for t in tools if t.name in only)
        )

    async def decide(self, run: Run, call: Call, *, earlier_calls: int) -> Admission | Refusal:
        """`earlier_calls` counts the run's calls before this one, refused ones too."""
        try:
            self._check_count(run, earlier_calls)
            tool = self.permitted_tool(run.caller, call.name, run.scope.only)
            arguments = await self._check_processes.check_arguments(
                run.caller.service, _argument_check(tool), call.arguments
            )
            size = estimate_parsed_size(arguments) if tool.policy.cache_ttl else 0
            cache = await offload(size, cache_key, tool, run, arguments, self._salt)
            return self._admission(run, tool, arguments, cache)
        except Refusal as error:
            refusal = error
        except Exception:
            log.exception("the gate failed")
            refusal = Refusal(FAILED.outcome, str(FAILED))
        if meant := self._catalog.find(call.name):
            refusal.tool = meant.name
        return refusal

    def turn_policies(self) -> list[TurnPolicy]:
        """In their order: a cached result needs no quota, and a spent quota needs no waiting."""
        return [
            LateBlocks(self._overrides),
            StateOwnership(),
            Cache(),
            CallQuotas(self.quotas),
            Pace(self._last_loads),
        ]

    def permitted_tool(self, caller: Caller, name: str, only: frozenset[str] | None = None) -> Tool:
        if not (tool := self._catalog.find(name)):
            offered = [tool.name for tool in self.offer(caller, only)]
            nearest = difflib.get_close_matches(name[:64], offered, n=_MOST_NAMED, cutoff=0)
            choice = f"The nearest are: {', '.join(nearest)}." if nearest else "None is available."
            raise Refusal(Outcome.UNKNOWN_TOOL, f"There is no tool named {name[:64]!r}. {choice}")
        if (only is not None and tool.name not in only) or not self._access.permitted(
            caller, [tool]
        ):
            raise forbidden(tool.name)
        return tool

    def get_token_budgets(self, caller: Caller) -> list[Quota]:
        """Return the budgets of a model call. Raises Refusal if an admin has blocked `caller`."""
        if self._overrides.concern(caller) and self._overrides.blocks(caller, ALL_TOOLS):
            raise Refusal(Outcome.FORBIDDEN, "An admin has blocked this user, group or service.")
        return self.quotas.on_tokens(caller)

    async def check_model_access(self, caller: Caller) -> None:
        """Raises Refusal if `caller` is blocked, or if one of its budgets is spent."""
        if budgets := self.get_token_budgets(caller):
            used = await self._limits.used([budget.key for budget in budgets])
            for budget in budgets:
                budget.require_room(used.get(budget.key, 0))

    async def reserve_tokens(self, caller: Caller, reservation: BudgetReservation) -> None:
        await self._budgets.reserve(reservation, partial(self.get_token_budgets, caller))

    async def release_tokens(self, reservation: BudgetReservation) -> None:
        await self._budgets.release(reservation)

    def get_call_limit(self, caller: Caller, scope: ToolScope) -> int:
        """Return the service's `MaxToolsPerRequest`, or the request's limit if that is lower."""
        service = self._services.get(caller.service)
        limit = (service and service.max_tools_per_request) or self._most_calls
        return limit if scope.most_calls is None else min(scope.most_calls, limit)

    def _check_count(self, run: Run, earlier_calls: int) -> None:
        if earlier_calls >= (most := self.get_call_limit(run.caller, run.scope)):
            message = f"One request may make {most} tool calls. Answer with what you have."
            raise Refusal(Outcome.TOO_MANY_CALLS, message)

    def _admission(self, run: Run, tool: Tool, arguments: str, cache: str | None) -> Admission:
        policy, state = tool.policy, state_address(tool, run)
        wait = None
        if state:
            wait = _WAIT_FOR_STATE
        elif cache:
            wait = _WAIT + tool.timeout  # An equal call may take that long.
        elif (
            policy.rate_limit
            or policy.max_concurrent
            or tool.retries
            or self.quotas.on_calls(run.caller, tool)
        ):
            wait = _WAIT
        return Admission(
            tool=tool,
            arguments=arguments,
            state_key=state.key if state else None,
            cache_key=cache,
            max_wait=policy.max_wait if wait and policy.max_wait is not None else wait,
            needs_approval=tool.needs_approval or tool.name in run.scope.needing_approval,
        )


@lru_cache(maxsize=4096)
def _argument_check(tool: Tool) -> ArgumentCheck:
    return ArgumentCheck(tool.entry.parameters)
