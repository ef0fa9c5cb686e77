"""A run as it is asked for, and as the config's switches and explicit calls make it."""

from collections.abc import Mapping, Sequence
from copy import replace
from typing import Self

from msgspec import Struct

from orchestrator.catalog import Catalog
from orchestrator.gate import Gate
from orchestrator.gate.refusal import Refusal
from orchestrator.loop import approvals
from orchestrator.loop.byte_budget import Reservation
from orchestrator.loop.explicit import ExplicitCall, explicit_call
from orchestrator.loop.handovers import runs_behind, with_hidden_items
from orchestrator.models.roster import Roster
from toolq import jsonio
from toolq.config import Config
from toolq.offloading import offload
from toolq.records.calls import Caller
from toolq.records.conversations import Conversation
from toolq.records.items import Approval, Call, Item
from toolq.records.results import Outcome
from toolq.records.runs import Handling, RunKind, StoredRun
from toolq.records.terms import Terms, ToolScope
from toolq.sizes import estimate_size
from toolq.store.archive import Archive


class Asked(Struct, frozen=True, kw_only=True):
    kind: RunKind
    terms: Terms
    """The tools in its scope may go by any of their names."""
    items: Sequence[Item] = ()
    credentials: Mapping[str, str] = {}
    handling: Handling = Handling()
    is_a_retry: bool = False
    """Whether its client says that it has sent this before."""
    previous: StoredRun | None = None
    conversation: Conversation | None = None
    tool_choice: str | None = None
    """`none`, `auto` or `required`."""
    forced_tool: str | None = None
    approves_all: bool = False
    """Whether every one of toolq's tools is to need approval, but for the `exempt`."""
    exempt: frozenset[str] = frozenset()
    traceparent: str | None = None
    reservation: Reservation | None = None
    """Of the request's body. The run retains it."""

    @classmethod
    def for_a_call(
        cls,
        caller: Caller,
        credentials: Mapping[str, str],
        name: str,
        arguments: Mapping[str, object] | str,
    ) -> Self:
        """`arguments` is an object, or its JSON."""
        text = arguments if isinstance(arguments, str) else jsonio.dumps(arguments).decode()
        call = Call(call_id="direct", name=name, arguments=text)
        terms = Terms(caller=caller, sole_call=call)
        return cls(kind=RunKind.DIRECT_CALL, terms=terms, credentials=credentials)


class Opener:
    def __init__(
        self, config: Config, catalog: Catalog, gate: Gate, models: Roster, archive: Archive
    ) -> None:
        self._system = config.tool_system
        self._catalog = catalog
        self._gate = gate
        self._models = models
        self._archive = archive

    async def open(self, asked: Asked) -> Asked:
        """Return the request as it will run: with its caller, history and tools resolved.

        Raises Refusal if the request itself chooses a tool that its caller can't have.
        """
        if asked.terms.sole_call:
            return asked
        caller, items, paused = asked.terms.caller, asked.items, None
        if named := await runs_behind(items, self._archive, caller):
            size = estimate_size([items, named])
            items = await offload(size, with_hidden_items, items, named)
            items, paused = await offload(
                size, approvals.bind_approvals, items, named, asked.handling, caller.user
            )
            asked = replace(asked, items=items)
        if paused and not approvals.is_requester(caller, paused):
            asked = await self._resume_for_approver(asked, paused)
            return replace(asked, terms=await self._resolve_model(asked.terms))

        recalled = [stored for stored in named if stored.terms]
        caller = approvals.get_requester(caller, paused) if paused else _continuing(asked, recalled)
        if self._models.is_empty:
            caller = replace(caller, can_approve=False)
        asked = _inherit_retention(asked, recalled)
        terms, explicit = self._with_its_choice(asked, caller, items)
        if explicit and self._models.is_empty:
            # With no model to write the arguments, the message's text is the one argument.
            tool = explicit.tools[0].name
            call = Call(call_id="explicit", name=tool, arguments=explicit.as_arguments())
            return replace(asked, terms=replace(terms, sole_call=call, model_name=tool))
        return replace(asked, terms=await self._resolve_model(terms))

    async def _resume_for_approver(self, asked: Asked, paused: StoredRun) -> Asked:
        """Of a request by another user than the requester, only the decisions reach the run."""
        if asked.forced_tool or asked.tool_choice == "required":
            raise approvals.approvals_only("tool_choice")
        terms, items = approvals.restore_terms(asked.terms, paused), asked.items
        handling = approvals.restore_handling(asked.handling, paused)
        if not all(isinstance(item, Approval) for item in items):
            if handling == asked.handling:  # It names the history, so has none to resend.
                raise approvals.approvals_only("input")
            history = await self._archive.lineage(paused.run.id)
            size = estimate_size([items, history])
            await offload(size, approvals.require_no_new_input, items, history)
            items = [item for item in items if isinstance(item, Approval) and item.call]
        return replace(asked, terms=terms, handling=handling, items=items, credentials={})

    async def _resolve_model(self, terms: Terms) -> Terms:
        return replace(terms, model_name=(await self._models.route(terms.model)).model)

    def _with_its_choice(
        self, asked: Asked, caller: Caller, items: Sequence[Item]
    ) -> tuple[Terms, ExplicitCall | None]:
        terms, gate, choice, explicit = asked.terms, self._gate, asked.tool_choice, None
        scope, named = self._scope(asked, caller), []
        scope = replace(scope, most_calls=gate.get_call_limit(caller, scope))
        if any(function.name == asked.forced_tool for function in terms.functions):
            named = [str(asked.forced_tool)]
        elif asked.forced_tool:
            named = [gate.permitted_tool(caller, asked.forced_tool, scope.only).name]
        elif choice != "none" and items and (explicit := explicit_call(items, self._catalog)):
            # The end user typed this, and gets an answer without the tool rather than an error.
            is_offered = explicit.tools[0] in gate.offer(caller, scope.only)
            named = [tool.name for tool in explicit.tools if is_offered]
        if not self._system.auto_tool_selection and scope.only is None and choice != "required":
            scope = replace(scope, only=frozenset(named))
        if choice == "required" and not (terms.functions or gate.offer(caller, scope.only)):
            raise Refusal(Outcome.FORBIDDEN, "A tool call is required, but no tool is available.")

        forced = {"type": "function", "function": {"name": named[0]}} if named else choice
        parameters = terms.parameters | ({"tool_choice": forced} if forced else {})
        return replace(terms, caller=caller, scope=scope, parameters=parameters), explicit

    def _scope(self, asked: Asked, caller: Caller) -> ToolScope:
        def true_names(names: frozenset[str]) -> frozenset[str]:
            return frozenset(self._gate.permitted_tool(caller, name).name for name in names)

        scope = asked.terms.scope
        if scope.only is None and not (scope.needing_approval or asked.approves_all):
            return scope
        only = None if scope.only is None else true_names(scope.only)
        needing = true_names(scope.needing_approval)
        needing |= {  # Or a chain would run such a step unasked.
            tool.name
            for tool in self._catalog.tools.values()
            if any(step.name in needing for step in tool.steps)
        }
        if asked.approves_all:
            # A tool that is published later must not slip through.
            only = frozenset(tool.name for tool in self._gate.offer(caller, only))
            needing |= only - true_names(asked.exempt)
        return replace(scope, only=only, needing_approval=needing)


def _continuing(asked: Asked, recalled: list[StoredRun]) -> Caller:
    """A run that goes on from another has its tools' state, and its user unless it names one."""
    caller = asked.terms.caller
    if found := asked.conversation:
        user, carried_group, owning_group = found.user, found.carried_group, found.group
    elif earlier := asked.previous or next(reversed(recalled), None):
        before = earlier.run.caller
        conversation = caller.conversation or before.conversation or earlier.run.id
        caller = replace(caller, conversation=conversation)
        user, owning_group = before.user, before.owning_group
        carried_group = before.group if caller.user in (None, user) else None
    else:
        return caller
    group = caller.group or carried_group
    return replace(
        caller,
        user=caller.user or user,
        group=group,
        inherited_group=None if group else owning_group,
    )


def _inherit_retention(asked: Asked, recalled: list[StoredRun]) -> Asked:
    """A chat completion that continues an unstored one has that one's items, so isn't stored."""
    if not (ids := tuple(stored.run.id for stored in recalled if not stored.run.handling.stored)):
        return asked
    stored = asked.handling.stored and asked.kind is not RunKind.CHAT_COMPLETION
    terms = replace(asked.terms, retained_run_ids=ids)
    return replace(asked, terms=terms, handling=replace(asked.handling, stored=stored))
