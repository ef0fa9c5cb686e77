"""Resumes a run that paused for approval on behalf of its requester, whoever approves."""

from collections.abc import Sequence
from copy import replace

from orchestrator.chat_messages import text_of
from orchestrator.loop.failures import RunFailed, bad_request
from orchestrator.loop.history import History
from orchestrator.refs import run_behind
from toolq.records.calls import Caller
from toolq.records.items import Approval, Handover, Item, Message, Output
from toolq.records.runs import Handling, StoredRun
from toolq.records.terms import Terms

_HANDLING_FIELDS = {"background", "store", "conversation", "previous_response_id"}
"""The only fields of another user's answer that are applied."""


def bind_approvals(
    items: Sequence[Item], runs: Sequence[StoredRun], handling: Handling, approver: str | None
) -> tuple[list[Item], StoredRun | None]:
    """Attach its stored call to each pending approval, and return the run that they resume.

    Only an approval with a call can run it, so none runs without its requester being known.
    """
    if not any(isinstance(item, Approval) for item in items):
        return list(items), None
    history = History(items)
    pending = {*history.decisions, *(stray.ref for stray in history.strays)}
    calls = {
        item.ref: item.call
        for stored in runs
        for item in stored.outputs
        if isinstance(item, Handover) and item.needs_approval and item.ref in pending
    }
    bound_run_ids = set(map(run_behind, calls))
    answered_run_ids = {run_behind(ref) for ref in pending}

    def is_paused(stored: StoredRun) -> bool:
        if stored.terms or not handling.conversation_id:
            return stored.run.id in bound_run_ids
        # A conversation keeps the approval requests of a deleted response.
        is_turn = stored.run.handling.conversation_id == handling.conversation_id
        return is_turn and stored.run.id in answered_run_ids

    paused = list(filter(is_paused, runs))
    if len({(stored.run.caller.user, stored.run.caller.group) for stored in paused}) > 1:
        raise bad_request("input", "Answer each requester's approvals in a separate request.")

    def bind_call(approval: Approval) -> Approval:
        approved_by = approver if approval.is_granted else None
        return replace(approval, call=replace(calls[approval.ref], approved_by=approved_by))

    bound = [
        bind_call(item) if isinstance(item, Approval) and item.ref in calls else item
        for item in items
    ]
    return bound, paused[-1] if paused else None


def is_requester(approver: Caller, paused: StoredRun) -> bool:
    """An approver that names no user acts for the requester, unless its key has fewer rights."""
    requester = paused.run.caller
    has_rights = approver.has_admin_key or not requester.has_admin_key
    return approver.user in (None, requester.user) and has_rights


def get_requester(approver: Caller, paused: StoredRun) -> Caller:
    """Return the caller for the rest of the run, with the paused run's tool state.

    If the paused run has no group, the rest runs in the group that the requester's own answer
    names. The group that another user names only owns it.
    """
    requester = paused.run.caller
    group = requester.group or (approver.group if is_requester(approver, paused) else None)
    conversation = requester.conversation or paused.run.id
    if not paused.terms:  # The scope of its state was deleted with its content.
        conversation = f"conv_{paused.run.handling.conversation_id}"
    return replace(
        requester,
        group=group,
        inherited_group=None if group else requester.inherited_group or approver.group,
        conversation=conversation,
        can_approve=approver.can_approve,
    )


def restore_terms(terms: Terms, paused: StoredRun) -> Terms:
    """Return the requester's terms in place of another user's `terms`, which may add nothing."""
    stored = paused.terms or Terms(caller=paused.run.caller, model=terms.model)
    if terms.instructions not in (None, stored.instructions):
        raise approvals_only("instructions")
    if terms.functions not in ((), stored.functions):
        raise approvals_only("tools")
    # A forced choice held for the paused run's first round.
    parameters = {name: value for name, value in stored.parameters.items() if name != "tool_choice"}
    caller = get_requester(terms.caller, paused)
    replaced_fields = {*_HANDLING_FIELDS, "tool_choice"}
    echo = {name: value for name, value in stored.echo.items() if name not in replaced_fields}
    echo |= {name: value for name, value in terms.echo.items() if name in _HANDLING_FIELDS}
    return replace(stored, caller=caller, parameters=parameters, stream=terms.stream, echo=echo)


def restore_handling(handling: Handling, paused: StoredRun) -> Handling:
    """Return `handling` with the paused run's stored history, which another user can't replace."""
    original = paused.run.handling
    if handling.conversation_id != original.conversation_id:
        message = "Answer an approval request in the conversation in which it was made, if any."
        raise bad_request("conversation", message)
    if handling.previous_id not in (None, paused.run.id, original.previous_id):
        message = f"The approval request is in resp_{paused.run.id}: name that response."
        raise bad_request("previous_response_id", message)
    return handling if handling.conversation_id else replace(handling, previous_id=paused.run.id)


def require_no_new_input(resent: Sequence[Item], history: Sequence[Item]) -> None:
    """Raise RunFailed if `resent` has a prompt or a function output that `history` lacks."""
    if not _collect_inputs(resent) <= _collect_inputs(history):
        raise approvals_only("input")


def approvals_only(param: str) -> RunFailed:
    message = (
        f"An approver who isn't the requester may send only approval responses, and `{param}` "
        "has something else."
    )
    return bad_request(param, message)


def _collect_inputs(items: Sequence[Item]) -> set[tuple[str, str]]:
    return {
        (item.ref if isinstance(item, Output) else item.role, text_of(item.content))
        for item in items
        if isinstance(item, Output) or (isinstance(item, Message) and item.role != "assistant")
    }
