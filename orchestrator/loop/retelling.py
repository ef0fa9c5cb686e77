"""Tells a run again from its items, and makes one story of tellings that overlap."""

from collections.abc import Collection, Iterator, Sequence
from copy import replace

from orchestrator.loop.events import (
    Began,
    CallBegan,
    CallEnded,
    CallProgressed,
    Ended,
    Event,
    HandedOver,
    Said,
    Spoke,
    Withdrawn,
)
from orchestrator.loop.failures import OF_STATUS
from toolq.records.items import Call, Handover, Item, Message
from toolq.records.results import CUT_OFF, Outcome, Result
from toolq.records.runs import ModelCall, Status, StoredRun, Usage
from toolq.records.terms import End
from toolq.records.transcript import listed


def retold(stored: StoredRun) -> Iterator[Event]:
    """All that it has committed, but for the results of a round that is under way."""
    if stored.model_calls or stored.outputs:
        yield Began()
    for parts in listed(stored.outputs):
        match parts:
            case [Call() as call, *results]:
                yield CallBegan(call)
                yield from (
                    CallEnded(call=call, result=r) for r in results if isinstance(r, Result)
                )
            case [Message(), *_]:
                yield Said(as_one_message(parts))
    if stored.status.is_final:
        yield from last_events(stored.status, stored.end, stored.outputs, stored.model_calls)


def last_events(
    status: Status, end: End, outputs: Sequence[Item], model_calls: Collection[ModelCall]
) -> list[Event]:
    known = [call.usage for call in model_calls if call.usage]
    last = max(model_calls, key=lambda call: call.round, default=None)
    results = [item for item in outputs if isinstance(item, Result)]
    ended = Ended(
        status=status,
        end=replace(end, failure=OF_STATUS[status]) if status in OF_STATUS else end,
        model=last.model if last else None,
        answered_at=last.ended_at if last else None,
        usage=sum(known, Usage()) if len(known) == len(model_calls) else None,
        files=[file for result in results for file in result.files],
        call_limit_reached=any(result.outcome is Outcome.TOO_MANY_CALLS for result in results),
    )
    return [*(HandedOver(item) for item in outputs if isinstance(item, Handover)), ended]


def as_one_message(parts: Sequence[Item]) -> Message:
    """Of those of one reply, as its text was streamed."""
    messages = [part for part in parts if isinstance(part, Message) and part.id]
    last = messages[-1]
    if len(messages) == 1:
        return replace(last, opaque={}) if last.opaque else last
    text = "\n\n".join(str(message.content) for message in messages if message.content)
    return replace(last, content=text or last.content, opaque={})


class Story:
    """Each thing happens once in it, and all that has begun comes to an end.

    It depends on nothing but the events that it is given, so every orchestrator tells the same.
    """

    def __init__(self) -> None:
        self.has_ended = False
        self._has_begun = False
        self._over: set[str] = set()
        self._speaking: str | None = None
        self._running: dict[str, Call] = {}

    def news_in(self, event: Event) -> Iterator[Event]:
        match event:
            case Spoke(id=id):
                yield from self._withdraw_all_but(id)
                self._speaking = id
            case Said(Message(id=id)) | CallBegan(Call(id=id)) if id in self._over:
                return
            case Said(message):
                yield from self._withdraw_all_but(message.id)
                if not self._speaking and message.content:
                    yield Spoke(id=message.id, text=str(message.content))
                self._speaking = None
                self._over.add(message.id)
            case CallBegan(call):
                yield from self._withdraw_all_but(None)
                self._running[call.id] = call
                self._over.add(call.id)
            case CallProgressed(id=id) if id not in self._running:
                return
            case CallEnded(id=id) if not self._running.pop(id, None):
                return
            case Began():
                if self._has_begun:
                    return
                self._has_begun = True
            case HandedOver() | Ended():
                yield from self._withdraw_all_but(None)
                while self._running:
                    yield CallEnded(call=self._running.popitem()[1], result=CUT_OFF)
                self.has_ended = isinstance(event, Ended)
        yield event

    def _withdraw_all_but(self, message: str | None) -> Iterator[Withdrawn]:
        if self._speaking and self._speaking != message:
            yield Withdrawn(self._speaking)
            self._speaking = None
