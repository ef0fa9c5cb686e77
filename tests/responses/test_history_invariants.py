"""What holds for any items, as the model sees them and as the APIs list them."""

from itertools import count, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.api.responses.output_items import label_of, shown
from orchestrator.chat_messages import messages_of
from orchestrator.loop.history import History, without_earlier_calls
from orchestrator.models.history import legal
from toolq.records.items import Approval, Call, Handover, Message, Output, Reasoning
from toolq.records.results import Result
from toolq.records.transcript import labels
from toolq.testing.chat_wire import check_history

PICTURE = [{"type": "image_url", "image_url": {"url": "data:,"}}]
REFS = st.sampled_from("abc")
MEMBERS = st.tuples(st.sampled_from(["call", "approved", "function", "request"]), REFS)
REPLIES = st.tuples(st.just("reply"), st.booleans(), st.booleans(), st.lists(MEMBERS, max_size=3))
ANSWERS = st.tuples(st.sampled_from(["output", "approval"]), REFS, st.booleans())


def reply(ids, reasons, speaks, members):
    """With neither text nor calls, it is what a cancel leaves of a round of handovers."""
    if reasons:
        yield Reasoning(fields={"reasoning_content": "Hm."})
    if speaks:
        opaque = {"id": "after its reasoning"} if reasons else {}
        yield Message(id=next(ids), role="assistant", content="So.", opaque=opaque)
    results = []
    for kind, ref in members:
        id = next(ids)
        if kind in ("function", "request"):
            call = Call(call_id=id, name=ref, arguments="{}")
            yield Handover(id=id, ref=ref, call=call, needs_approval=kind == "request")
        else:
            approval = ref if kind == "approved" else None
            yield Call(id=id, call_id=id, name=approval or id, arguments="{}", approval=approval)
            results.append(Result(content=f"of {approval or id}"))
    yield from results


@st.composite
def transcripts(draw):
    """toolq's own calls have their results. The caller's answers may be missing, or stray."""
    items, ids = [], (f"i{number}" for number in count())
    for step in draw(st.lists(REPLIES | ANSWERS | st.just(("user",)), max_size=10)):
        match step:
            case "reply", *shape:
                items += reply(ids, *shape)
            case "output", ref, has_a_picture:
                content = [{"type": "text", "text": f"of {ref}"}, *PICTURE * has_a_picture]
                items.append(Output(id=next(ids), ref=ref, content=content))
            case "approval", ref, is_granted:
                items.append(Approval(id=next(ids), ref=ref, is_granted=is_granted))
            case _:
                items.append(Message(id=next(ids), role="user", content="Well?"))
    return items


def assert_legal(items):
    messages = messages_of(legal(items, {None}, short_ids=False), {})
    check_history(messages)
    for item, following in pairwise([*items, None]):
        if isinstance(item, Reasoning):
            is_the_models = isinstance(following, Message) and following.role == "assistant"
            assert is_the_models or isinstance(following, Call | Reasoning)
    for before, item in pairwise([None, *items]):
        if isinstance(item, Message) and item.opaque:
            assert isinstance(before, Reasoning)


def without(items, label):
    return [item for item, its in zip(items, labels(items), strict=True) if its != label]


@given(transcripts())
def test_any_items_give_a_legal_history_in_which_each_call_has_its_own_result(items):
    history = History(items).for_the_model()
    assert_legal(history)
    assert_legal(without_earlier_calls(history))
    calls = [item for item in history if isinstance(item, Call)]
    results = [item for item in history if isinstance(item, Result)]
    for call, result in zip(calls, results, strict=True):
        assert result.is_json or result.content == f"of {call.name}"


@settings(max_examples=40)
@given(transcripts(), st.integers(0, 30))
def test_a_history_is_the_same_however_its_items_arrive(items, at):
    history = History(items[:at])
    history.extend(items[at:])
    assert history.for_the_model() == History(items).for_the_model()


@settings(max_examples=40)
@given(transcripts(), st.booleans())
def test_an_answer_reaches_the_model_also_when_earlier_calls_are_left_out(items, has_a_picture):
    call = Call(call_id="new", name="new", arguments="{}")
    content = [{"type": "text", "text": "of new"}, *PICTURE * has_a_picture]
    answered = [Handover(id="h", ref="new", call=call), Output(id="o", ref="new", content=content)]
    for more in ([], [Message(role="user", content="Also this.")]):
        history = History([*items, *answered, *more]).for_the_model()
        assert Result(content="of new") in without_earlier_calls(history)


@settings(max_examples=40)
@given(transcripts())
def test_each_item_with_an_id_is_listed_once_and_a_call_with_its_own_result(items):
    listing = shown(items)
    with_ids = [item for item in items if not isinstance(item, Reasoning | Result)]
    assert [label_of(item["id"]) for item in listing] == [item.id for item in with_ids]
    for item in listing:
        assert item["type"] != "mcp_call" or item["output"] == f"of {item['name']}"


@settings(max_examples=40)
@given(transcripts())
def test_deleting_a_listed_item_changes_no_other_and_leaves_a_legal_history(items):
    listing = shown(items)
    for gone in listing:
        rest = without(items, label_of(gone["id"]))
        assert shown(rest) == [item for item in listing if item != gone]
        assert_legal(History(rest).for_the_model())
