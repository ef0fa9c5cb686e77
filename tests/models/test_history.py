import re

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.chat_messages import messages_of
from orchestrator.models.history import legal, size_of, trimmed, with_results_cut
from toolq.config import ModelConfig
from toolq.records.items import Call, Message, Reasoning
from toolq.records.results import Result
from toolq.testing.chat_wire import check_history

CALLS = st.builds(
    Call,
    call_id=st.sampled_from(["", "a", "echo:0", "x" * 80, "abcdefghi", "é"]),
    name=st.sampled_from(["ok", "", "a.b c"]),
    arguments=st.sampled_from(["{}", "", "[1]", '{"a":', "{}{}"]),
)


@st.composite
def histories(draw):
    items = [Message(role="system", content="Be brief.")]
    for number in range(draw(st.integers(1, 4))):
        items.append(Message(role="user", content=f"Question {number}"))
        for calls in draw(st.lists(st.lists(CALLS, min_size=1, max_size=3), max_size=2)):
            items += [*calls, *(Result(content="r" * draw(st.integers(0, 40))) for _ in calls)]
        items.append(Message(role="assistant", content="Answer"))
    return items


@given(histories(), st.booleans(), st.integers(0, 400))
def test_what_goes_back_is_always_a_legal_history(items, short_ids, room):
    kept, dropped = trimmed(items, room)
    messages = messages_of(legal(kept, {None}, short_ids=short_ids), {})
    check_history(messages)
    ids = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z0-9]{9}" if short_ids else r".{1,40}", id) for id in ids)

    questions = [message["content"] for message in messages if message["role"] == "user"]
    assert messages[0]["role"] == "system" and messages[1]["content"] == f"Question {dropped}"
    assert kept[1:] == items[len(items) - len(kept) + 1 :]
    assert size_of(kept) <= room or len(questions) == 1


@given(histories())
def test_ids_stay_the_same_as_a_history_grows(items):
    earlier = list(legal(items[: len(items) // 2], {None}, short_ids=True))
    assert list(legal(items, {None}, short_ids=True))[: len(earlier)] == earlier


def test_opaque_fields_go_only_to_their_origin():
    items = [
        Reasoning(fields={"reasoning_content": "why"}, origin="one"),
        Call(
            call_id="a", name="t", arguments="{}", opaque={"extra_content": "signed"}, origin="one"
        ),
    ]
    assert list(legal(items, {"one"}, short_ids=False)) == items
    assert list(legal(items, {"other", None}, short_ids=False)) == [
        Call(call_id="a", name="t", arguments="{}")
    ]


@given(st.lists(st.integers(0, 5000), min_size=1, max_size=8))
def test_results_are_cut_to_fit_with_a_mark_and_short_ones_stay_whole(lengths):
    limits = ModelConfig.model_validate({"MaxResultChars": 2000, "MaxRoundChars": 4000})
    results = [Result(content="x" * length) for length in lengths]
    shown = [result.content for result in with_results_cut(results, limits)]
    assert max(map(len, shown)) <= 2000 and sum(map(len, shown)) <= 4000
    for text, length in zip(shown, lengths, strict=True):
        assert text == "x" * length or (length > 500 and f"has {length} characters" in text)
