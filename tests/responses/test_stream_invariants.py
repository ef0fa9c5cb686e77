"""However often a run changes hands, and wherever it is cut off, its stream is well formed."""

from itertools import count
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st
from openai import omit
from openai.lib.streaming.responses import ResponseStreamState
from openai.types.responses import ResponseStreamEvent

from orchestrator.api.responses.output_items import shown
from orchestrator.api.responses.view import ResponseView
from orchestrator.loop.events import (
    Accepted,
    Began,
    CallBegan,
    CallEnded,
    CallProgressed,
    Said,
    Spoke,
)
from orchestrator.loop.retelling import Story, retold
from toolq import jsonio
from toolq.ids import new_id
from toolq.records.calls import Caller
from toolq.records.items import Call, Handover, Message
from toolq.records.results import CUT_OFF, Result
from toolq.records.runs import Handling, ModelCall, Run, RunKind, Status, StoredRun
from toolq.records.terms import End, Terms

TERMS = Terms(caller=Caller(service="shop"), model_name="scripted")
RUN = Run(
    id=new_id(),
    kind=RunKind.RESPONSE,
    caller=TERMS.caller,
    owner="",
    handling=Handling(background=True),
)
EVENTS = {
    get_args(shape.__annotations__["type"])[0]: shape
    for shape in get_args(get_args(ResponseStreamEvent)[0])
}


class Life:
    """A run's commits and its log, which lacks whatever each owner had yet to write."""

    def __init__(self, draw):
        self.draw, self.ids = draw, (f"i{number}" for number in count())
        self.items, self.running, self.log, self.unwritten = [], [], [], [Began()]
        self.status = Status.RUNNING

    def stored(self):
        return StoredRun(
            run=RUN,
            status=self.status,
            terms=TERMS,
            items=dict(enumerate(self.items, 1)),
            end=End(),
            model_calls=[ModelCall(round=0, model="scripted")],
            open_calls=dict.fromkeys(call.id for call in self.running),
            event_batches=0,
        )

    def commit(self, *items):
        self.log += self.unwritten
        self.unwritten = []
        self.items += items

    def loses_its_owner(self):
        if self.draw(st.integers(0, 3)):
            return False
        self.log += self.unwritten[: self.draw(st.integers(0, len(self.unwritten)))]
        self.unwritten = list(retold(self.stored()))
        return True

    def speak(self):
        while True:
            id, words = next(self.ids), ["one ", "two"][: self.draw(st.integers(0, 2))]
            self.unwritten += [Spoke(id=id, text=word) for word in words]
            if not (words and self.draw(st.booleans()) and self.loses_its_owner()):
                return [Message(id=id, role="assistant", content="".join(words))] if words else []

    def play_round(self, *, is_cancelled):
        said = self.speak()
        ids = [next(self.ids) for _ in range(self.draw(st.integers(1, 3)))]
        calls = [Call(id=id, call_id=id, name="echo", arguments="{}") for id in ids]
        self.commit(*said, *calls)
        self.running, results = list(calls), {}
        self.unwritten += [*map(Said, said), *map(CallBegan, calls)]
        for call in self.draw(st.permutations(calls))[is_cancelled:]:
            results[call.id] = Result(content=f"of {call.id}")
            self.unwritten.append(CallProgressed(id=call.id, payload=1))
            self.unwritten.append(CallEnded(call=call, result=results[call.id]))
            if self.loses_its_owner():
                self.unwritten += [CallBegan(each) for each in calls]
                self.unwritten += [
                    CallEnded(call=each, result=results[each.id])
                    for each in calls
                    if each.id in results
                ]
        self.running = []
        self.items += [results.get(id, CUT_OFF) for id in ids]

    def end(self, how):
        if how == "cancelled in a round":
            self.play_round(is_cancelled=True)
        elif how == "cancelled in a reply":
            self.speak()
        elif how == "handed over":
            call = Call(call_id="own", name="lookup", arguments="{}")
            asks = self.draw(st.booleans())
            self.commit(*self.speak(), Handover(id="h", ref="h", call=call, needs_approval=asks))
        else:
            self.commit(*self.speak())
        self.log += self.unwritten[: self.draw(st.integers(0, len(self.unwritten)))]
        self.status = Status.CANCELLED if how.startswith("cancelled") else Status.COMPLETED


@st.composite
def lives(draw):
    life = Life(draw)
    for _ in range(draw(st.integers(0, 2))):
        life.play_round(is_cancelled=False)
    endings = ["answered", "handed over", "cancelled in a round", "cancelled in a reply"]
    life.end(draw(st.sampled_from(endings)))
    return life


def stream_of(life):
    story, view = Story(), ResponseView()
    told = [Accepted(run=RUN, terms=TERMS), *life.log, *retold(life.stored())]
    return [each for event in told for news in story.news_in(event) for each in view.show(news)]


@settings(max_examples=40)
@given(lives())
def test_every_item_opens_once_and_closes_once_and_the_sdk_can_follow(life):
    events, sdk = stream_of(life), ResponseStreamState(input_tools=omit, text_format=omit)
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    ids, done = [], {}
    for event in events:
        sdk.handle_event(EVENTS[event["type"]].model_validate(event))
        if event["type"] == "response.output_item.added":
            ids.append(event["item"]["id"])
        if (at := event.get("output_index")) is not None:
            assert at not in done and ids[at] == (event.get("item_id") or event["item"]["id"])
        if event["type"] == "response.output_item.done":
            done[at] = event["item"]
    assert len(set(ids)) == len(ids)
    assert events[-1]["response"]["output"] == [done[at] for at in range(len(ids))]


@given(lives())
def test_the_stream_builds_just_what_was_committed(life):
    output = stream_of(life)[-1]["response"]["output"]
    withdrawn = [item for item in output if item.get("status") == "incomplete"]
    assert not any(item["content"] for item in withdrawn)
    kept = [item for item in output if item not in withdrawn]
    assert jsonio.dumps(kept) == jsonio.dumps(shown(life.items))
