"""Puts the caller's answers in the places where the model expects results."""

from collections import deque
from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass, field

from orchestrator.chat_messages import text_of
from orchestrator.gate.refusal import Refusal
from toolq.records.items import Approval, Call, Handover, Item, Message, Output, Reasoning
from toolq.records.results import Outcome, Result

_UNANSWERED = Result.failure(Outcome.CANCELLED, "The call's result is not known.")


@dataclass(slots=True)
class _Place:
    """For the result of one call."""

    result: Result = _UNANSWERED
    attachments: list[object] = field(default_factory=list)


class History:
    """It takes any items, and always gives a legal history."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self.awaited: dict[str, Handover] = {}
        """The handovers that have no result, by their refs."""
        self.decisions: dict[str, Approval] = {}
        """On those, since the model last spoke."""
        self.passed_over: set[str] = set()
        """The refs of handovers after which the model went on. Their answers may be deleted."""
        self.strays: list[Output | Approval] = []
        """Answers that nothing was waiting for."""
        self._entries: list[Item | list[_Place]] = []
        self._round: list[_Place] = []
        self._unanswered: deque[_Place] = deque()
        self._places: dict[str, _Place] = {}
        self._newest_refs: list[str] = []
        self.extend(items)

    def extend(self, items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, Handover) or (
                isinstance(item, Call) and item.approval not in self.awaited
            ):
                self._add_call(item)
                continue
            self._close_round()
            match item:
                case Call(approval=str(ref)):
                    self._unanswered.append(self._answered(ref))
                case Result():
                    self._unanswered.popleft().result = item
                case Output() | Approval():
                    self._add_answer(item)
                case _:
                    if isinstance(item, Message) and item.role == "assistant":
                        self._note_that_the_model_went_on()
                    self._entries.append(item)

    def for_the_model(self) -> list[Item]:
        self._close_round()
        items: list[Item] = []
        for entry in self._entries:
            if isinstance(entry, Message) and entry.role != "assistant":
                _drop_loose_reasoning(items)
            if not isinstance(entry, list):
                items.append(entry)
                continue
            items += [place.result for place in entry]
            if attachments := [part for place in entry for part in place.attachments]:
                items.append(Message(role="user", content=attachments))
        _drop_loose_reasoning(items)
        return items

    def _add_call(self, item: Call | Handover) -> None:
        if not self._round:
            self._note_that_the_model_went_on()
        self._round.append(place := _Place())
        if isinstance(item, Call):
            self._entries.append(item)
            self._unanswered.append(place)
        else:
            self._entries.append(item.call)
            self.awaited[item.ref], self._places[item.ref] = item, place
            self._newest_refs.append(item.ref)
            self.passed_over.discard(item.ref)

    def _add_answer(self, answer: Output | Approval) -> None:
        asked = self.awaited.get(answer.ref)
        is_awaited = asked and asked.needs_approval == isinstance(answer, Approval)
        # One that was only added to a conversation has no stored call, and can be sent again.
        decided = self.decisions.get(answer.ref)
        if not is_awaited or (decided and decided.call):
            self.strays.append(answer)
        elif isinstance(answer, Approval):
            self.decisions[answer.ref] = answer
            if not answer.is_granted:
                self._places[answer.ref].result = denial(answer).result
        else:
            place, parts = self._answered(answer.ref), answer.content
            place.result = Result(content=text_of(parts))
            if isinstance(parts, list):  # A result holds only text.
                place.attachments = [part for part in parts if part["type"] != "text"]

    def _note_that_the_model_went_on(self) -> None:
        for ref in list(self.decisions):
            self._answered(ref)
        self.passed_over.update(self._newest_refs)
        self._newest_refs.clear()

    def _answered(self, ref: str) -> _Place:
        del self.awaited[ref]
        self.decisions.pop(ref, None)
        return self._places.pop(ref)

    def _close_round(self) -> None:
        if self._round:
            self._entries.append(self._round)
            self._round = []


def denial(approval: Approval) -> Refusal:
    reason = f" The reason: {approval.reason}" if approval.reason else ""
    return Refusal(Outcome.DENIED, f"The call was not approved, so it did not run.{reason}")


def without_earlier_calls(items: list[Item]) -> list[Item]:
    """Those of earlier turns go, with their results and the model's reasoning.

    A message that comes with results begins no turn, or the model would never see them.
    """
    asked_at, follows_a_result = 0, False
    for at, item in enumerate(items):
        if not isinstance(item, Message) or item.role == "assistant":
            follows_a_result = isinstance(item, Result)
        elif item.role == "user" and not follows_a_result:
            asked_at = at
    # A server refuses its own message by id once the reasoning before it is gone.
    said = [
        replace(item, opaque={})
        for item in items[:asked_at]
        if isinstance(item, Message) and item.content
    ]
    return [*said, *items[asked_at:]]


def _drop_loose_reasoning(items: list[Item]) -> None:
    """From their end. A cancel can take away the handovers that it led to."""
    while items and isinstance(items[-1], Reasoning):
        items.pop()
