"""What compatible servers really send, kind by kind."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.models.chat_reader import ChatReader
from orchestrator.models.failures import ModelError, Reported
from orchestrator.models.server import DONE
from orchestrator.models.sse import EventSplitter
from tests.support.strategies import json_values
from toolq import jsonio
from toolq.records.runs import Usage

TOOLS = ["ping", "stock", "stock_all", "aab"]
END = {"choices": [{"finish_reason": "stop"}]}


def read(*events):
    """The reply, and the text that a client would have got piece by piece."""
    reader, texts = ChatReader("here", TOOLS), []
    for event in events:
        reader.read(event)
        texts.append(reader.new_text())
    reply = reader.finish()
    return reply, "".join(text.text for text in (*texts, reader.new_text(is_last=True)) if text)


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def whole(finish="stop", **message):
    return {"choices": [{"message": message, "finish_reason": finish}]}


def piece(index=None, id=None, name=None, arguments=None):
    function = {
        key: value for key, value in (("name", name), ("arguments", arguments)) if value is not None
    }
    return {**({} if index is None else {"index": index}), "id": id, "function": function}


def calls_of(reply):
    return [(call.name, call.arguments) for call in reply.calls]


A, B = '{"sku":"A"}', '{"sku":"B"}'
TWO = [("stock", A), ("stock", B)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("", "{}"),
        (None, "{}"),
        (" null ", "{}"),
        ({"sku": "A"}, A),
        (json.dumps(A), A),
        ('""', "{}"),
        (A + B, A + B),
        ('{"sku":"A', '{"sku":"A'),
    ],
)
def test_arguments_are_read_only_where_they_can_mean_one_thing(given, expected):
    reply, _ = read(whole(tool_calls=[piece(name="stock", arguments=given)]))
    assert calls_of(reply) == [("stock", expected)]


def test_no_arguments_at_the_token_limit_are_not_taken_for_none():
    reply, _ = read(
        whole(
            "length",
            tool_calls=[piece(name="ping", arguments="{}"), piece(name="stock", arguments="")],
        )
    )
    assert calls_of(reply) == [("ping", ""), ("stock", "")]
    assert calls_of(read(delta(tool_calls=[piece(0, "a", "stock")]), DONE)[0]) == [("stock", "")]


STREAMS = {
    "interleaved": (
        [
            piece(0, "a", "stock"),
            piece(1, "b", "stock"),
            piece(1, arguments=B),
            piece(0, arguments=A),
        ],
        TWO,
    ),
    "no index": (
        [piece(None, "a", "stock", A[:4]), piece(arguments=A[4:]), piece(None, "b", "stock", B)],
        TWO,
    ),
    "one index for all": (
        [piece(0, "a", "stock", A), piece(0, "b", "stock", ""), piece(0, arguments=B)],
        TWO,
    ),
    "one index, interleaved by id": (
        [piece(0, "a", "ping"), piece(0, "b", "stock", A), piece(0, "a", None, "{}")],
        [("ping", "{}"), ("stock", A)],
    ),
    "one index, a call with no arguments first": (
        [piece(0, "a", "ping", ""), piece(0, "b", "ping", "")],
        [("ping", "{}")] * 2,
    ),
    "one id for all": ([piece(0, "a", "stock", A), piece(1, "a", "stock", B)], TWO),
    "neither index nor id": (
        [piece(name="ping", arguments="{}"), piece(name="stock", arguments=A)],
        [("ping", "{}"), ("stock", A)],
    ),
    "neither, and no arguments first": (
        [piece(name="ping"), piece(name="stock", arguments=A)],
        [("ping", "{}"), ("stock", A)],
    ),
    "whole calls with neither": (
        [piece(name="stock", arguments=A), piece(name="stock", arguments=B)],
        TWO,
    ),
    "an id, and an index for each piece": (
        [piece(0, "a", "stock", ""), piece(1, "a", None, A)],
        TWO[:1],
    ),
    "an empty piece at the end": ([piece(0, "a", "stock", A), piece(1, "b", "", "")], TWO[:1]),
    "arguments that may be the earlier call's": (
        [piece(0, "a", "stock", ""), piece(0, "b", "stock", A)],
        [("stock", ""), ("stock", A)],
    ),
    "arguments under a sibling's index": (
        [piece(0, "a", "stock", A), piece(1, "b", "stock", ""), piece(0, arguments=B)],
        [("stock", A + B), ("stock", "")],
    ),
    "a placeholder first": (
        [piece(0, "a", "stock", "{}"), piece(0, "a", "stock", A)],
        [("stock", "{}" + A)],
    ),
    "indexes from one": ([piece(1, "a", "stock", A), piece(2, "b", "stock", B)], TWO),
    "an index for each piece": (
        [piece(0, "a", "stock"), piece(1, arguments=A[:4]), piece(2, arguments=A[4:])],
        TWO[:1],
    ),
    "an id for each piece": (
        [piece(0, "a", "stock", A[:4]), piece(0, "b", "stock", A[4:7]), piece(0, "c", None, A[7:])],
        TWO[:1],
    ),
    "the id comes late": ([piece(0, None, "stock"), piece(0, "a", None, A)], TWO[:1]),
    "the name comes last": ([piece(0, "a", None, A), piece(0, None, "stock")], TWO[:1]),
    "the name is repeated": (
        [piece(0, "a", "stock", A[:4]), piece(0, "a", "stock", A[4:]), piece(0, "a", "stock", "")],
        TWO[:1],
    ),
    "the name is split": (
        [piece(0, "a", "stock"), piece(0, None, "_all"), piece(0, arguments=A)],
        [("stock_all", A)],
    ),
    "the name grows": ([piece(0, "a", "sto"), piece(0, None, "stock", A)], TWO[:1]),
    "empty strings for what isn't there": ([piece(0, "a", "stock"), piece(0, "", "", A)], TWO[:1]),
    "a repeat can't be told from a second call": (
        [piece(0, "a", "stock", A)] * 2,
        [("stock", A + A)],
    ),
}


@pytest.mark.parametrize(("pieces", "expected"), STREAMS.values(), ids=STREAMS)
def test_streamed_calls_are_put_together(pieces, expected):
    reply, _ = read(*(delta(tool_calls=[each]) for each in pieces), END)
    assert calls_of(reply) == expected


@pytest.mark.parametrize("wrap", [whole, delta])
def test_two_entries_of_one_list_are_two_calls_whatever_their_ids(wrap):
    reply, _ = read(wrap(tool_calls=[piece(0, "a", "stock", A), piece(0, "a", "stock", B)]), END)
    assert calls_of(reply) == TWO


def test_the_old_function_call_is_a_call():
    assert calls_of(read(whole(function_call={"name": "stock", "arguments": A}))[0]) == TWO[:1]


def test_content_may_be_a_list_of_parts():
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "Four"},
        " left.",
    ]
    assert read(whole(content=parts))[1] == "Four left."


def test_a_message_that_is_repeated_after_its_deltas_counts_once():
    assert read(delta(content="Hi."), whole(content="Hi."))[1] == "Hi."
    reply, text = read(delta(content="Hi"), whole(content="Hi.", tool_calls=[piece(name="ping")]))
    assert (text, calls_of(reply)) == ("Hi.", [("ping", "{}")])


@pytest.mark.parametrize(
    "reason", ["abort", "network_error", "function_call_filter: MALFORMED_FUNCTION_CALL"]
)
def test_a_server_that_gives_up_has_not_answered(reason):
    with pytest.raises(Reported):
        read(whole(reason, content="The total is"))


@pytest.mark.parametrize(
    "lines",
    [
        b'error: {"message": "Full."}',
        b'event: error\ndata: {"message": "Full."}',
        b"event: error\ndata: Full.",
    ],
)
def test_an_error_may_be_a_kind_of_event(lines):
    with pytest.raises(Reported) as caught:
        read(*map(jsonio.loads, EventSplitter().split(lines + b"\n\n")))
    assert caught.value.text == "Full."


def test_empty_chunks_are_passed_over_and_done_alone_ends_a_reply():
    assert (
        read({"choices": []}, {"choices": [{"delta": None}]}, delta(content="Hi."), {}, DONE)[1]
        == "Hi."
    )


@pytest.mark.parametrize(
    "events",
    [
        [],
        [DONE],
        [delta(content="The total is")],
        [delta(tool_calls=[piece(0, "a", "ping", "{}")])],
    ],
)
def test_a_reply_with_no_end_is_no_reply(events):
    with pytest.raises(ModelError, match="broke off"):
        read(*events)


@pytest.mark.parametrize(
    "event",
    [
        {"error": {"message": "Busy."}},
        {"error": "Busy."},
        {"object": "error", "message": "Busy."},
        {"choices": [{"finish_reason": "error", "error": {"message": "Busy."}}]},
    ],
)
def test_a_200_may_hold_an_error(event):
    with pytest.raises(Reported) as caught:
        read(event)
    assert caught.value.text == "Busy."


def counted(given, made):
    return {"usage": {"prompt_tokens": given, "completion_tokens": made}}


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], None),
        ([counted(0, 0)], None),
        ([counted(9, None)], None),
        ([counted(9, -1)], None),
        (
            [counted(9, 1), counted(9, 2), counted(9, 3), counted(0, 0)],
            Usage(input_tokens=9, output_tokens=3),
        ),
        ([{"x_groq": counted(9, 3)}], Usage(input_tokens=9, output_tokens=3)),
    ],
)
def test_usage_is_the_last_total_or_unknown(events, expected):
    assert read(END, *events)[0].usage == expected


@pytest.mark.parametrize(
    ("total", "cached", "reasoning", "expected"),
    [
        pytest.param(110, 40, 6, (10, 40, 6), id="within the output"),
        pytest.param(116, 0, 6, (16, 0, 6), id="beside the output"),
        pytest.param(200, 40, None, (100, 40, 90), id="only in the total"),
        pytest.param(150, 40, None, (10, 40, 0), id="the rest is the cache's"),
        pytest.param(110, 999, 99, (10, 100, 10), id="parts larger than their wholes"),
    ],
)
def test_the_output_includes_reasoning_and_the_input_the_cache(total, cached, reasoning, expected):
    event = counted(100, 10)
    event["usage"] |= {
        "total_tokens": total,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }
    usage = read(END, event)[0].usage
    assert (usage.output_tokens, usage.cached_tokens, usage.reasoning_tokens) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 50}}, (100, 40, 50)),
        ({"cached_tokens": 40, "prompt_tokens_details": {"cached_tokens": 0}}, (100, 40, 0)),
        ({"prompt_cache_hit_tokens": 40}, (100, 40, 0)),
        ({"cache_read_input_tokens": 40, "cache_creation_input_tokens": 50}, (100, 40, 50)),
        ({"cache_read_input_tokens": 400, "cache_creation_input_tokens": 50}, (550, 400, 50)),
        ({"cache_read_input_tokens": 40, "total_tokens": 150}, (140, 40, 0)),
        ({"cached_tokens": "many", "cache_write_tokens": -1}, (100, 0, 0)),
    ],
)
def test_cache_reads_and_writes_are_found_under_each_name(fields, expected):
    event = counted(100, 10)
    event["usage"] |= fields
    usage = read(END, event)[0].usage
    assert (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens) == expected
    assert usage.output_tokens == 10


def test_a_streamed_block_of_reasoning_goes_back_in_one_piece():
    block = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "x"}
    pieces = [{**block, "text": "a"}, {**block, "text": "b"}, {**block, "signature": "s"}, sealed]
    reply, _ = read(*(delta(reasoning_details=[each]) for each in pieces), END)
    assert reply.said[0].fields == {
        "reasoning_details": [{**block, "text": "ab", "signature": "s"}, sealed]
    }


def cut(data, sequence):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(sequence)), max_size=6)))
    return [sequence[start:end] for start, end in pairwise([0, *cuts, len(sequence)])]


def cut_text(data, text):
    """As JavaScript would, which can leave half an emoji on each side."""
    raw = text.encode("utf-16-le")
    units = "".join(chr(int.from_bytes(raw[at : at + 2], "little")) for at in range(0, len(raw), 2))
    return cut(data, units)


TEXTS = st.text(st.characters(codec="utf-8") | st.sampled_from('😀\n\r"\x00'), max_size=12)
CALLS = st.lists(
    st.tuples(st.sampled_from(TOOLS), st.dictionaries(TEXTS, json_values, max_size=2)), max_size=3
)


@given(
    st.data(),
    TEXTS,
    TEXTS.filter(bool),
    CALLS,
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["true", "zero", "none"]),
)
def test_any_way_of_splitting_a_reply_gives_the_same_items(
    data, text, reasoning, calls, newline, indexes
):
    calls = [
        (f"id{n}", name, json.dumps(given, ensure_ascii=False))
        for n, (name, given) in enumerate(calls)
    ]
    usage = counted(9, 3)
    expected = read(
        whole(
            content=text,
            reasoning_content=reasoning,
            tool_calls=[piece(None, *call) for call in calls],
        )
        | usage
    )

    events = [delta(reasoning_content=part) for part in cut_text(data, reasoning)]
    events += [delta(content=part) for part in cut_text(data, text)]
    for number, (call_id, name, arguments) in enumerate(calls):
        index = {"true": number, "zero": 0, "none": None}[indexes]
        first, *more = filter(None, cut(data, name))
        pieces = [piece(index, call_id, first), *(piece(index, name=part) for part in more)]
        pieces += [piece(index, arguments=part) for part in cut_text(data, arguments)]
        events += [delta(tool_calls=[each]) for each in pieces]
    stream = "".join(
        f": comment{newline}data: {json.dumps(event)}{newline * 2}"
        for event in (*events, END, usage)
    )
    splitter = EventSplitter()
    arrived = [
        event for part in (*cut(data, stream.encode()), None) for event in splitter.split(part)
    ]
    assert read(*map(jsonio.loads_piece, arrived)) == expected


def test_events_may_span_lines_lack_their_last_blank_line_and_stop_at_done():
    splitter = EventSplitter()
    assert splitter.split(b"\xef\xbb\xbfdata:[1,\ndata: 2]\nevent: x\n\ndata: 3") + splitter.split(
        None
    ) == [b"[1,\n2]", b"3"]
    splitter = EventSplitter()
    assert splitter.split(b"data: [DONE]\n\ndata: 4\n\n") == [b"[DONE]"] and splitter.has_ended
