import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.strategies import json_values
from toolq import jsonio
from toolq.incremental_parser import parse_incrementally
from toolq.large_json import (
    DIGITS_PER_ELEMENT,
    ElementCounter,
    TooManyElementsError,
    iterate_canonical_json,
    parse_json,
    serialize_json,
)
from toolq.records.items import Message
from toolq.sizes import ELEMENT_SIZE, LARGE_SIZE, estimate_size, measure_size
from toolq.store.bodies import body_of, item_of

syntax_values = st.recursive(
    st.text('\\",[]{}: 1é') | st.integers(-(10**70), 10**70) | st.none(),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text('\\",['), inner, max_size=4)
    ),
    max_leaves=12,
)
FRAGMENTS = [*'[]{},:" \\1-e.', "null", "NaN", '"a"', "\\ud83d", "\\ude00", "\\u00", "é", "\n"]


def count_parsed_elements(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return len(value) + sum(map(count_parsed_elements, value))
    return len(str(abs(value))) // DIGITS_PER_ELEMENT if isinstance(value, int) else 0


def try_parse(parse, document):
    try:
        return parse(document)
    except ValueError:
        return ValueError


@given(syntax_values, st.sampled_from([None, 1]), st.data())
def test_element_count_is_exact_wherever_the_document_is_split(value, indent, data):
    document = json.dumps(value, indent=indent, ensure_ascii=False).encode()
    random_offsets = sorted(data.draw(st.lists(st.integers(0, len(document)))))
    for offsets in (random_offsets, range(len(document))):
        counter = ElementCounter()
        for start, end in pairwise([0, *offsets, len(document)]):
            counter.feed(document[start:end])
        assert counter.count == count_parsed_elements(value)


def test_parsing_stops_above_the_element_limit():
    assert parse_json("[1,2,3]", max_elements=3) == [1, 2, 3]
    with pytest.raises(TooManyElementsError, match="over 3 JSON elements"):
        parse_json("[1,2,3,4]", max_elements=3)


@given(json_values, st.booleans(), st.sampled_from([None, 1]))
def test_incremental_parser_reads_any_value(value, ensure_ascii, indent):
    document = json.dumps(value, ensure_ascii=ensure_ascii, indent=indent).encode()
    assert parse_incrementally(document) == value


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8), st.sampled_from(["%s", '"%s"', "[%s]"]))
def test_incremental_parser_accepts_and_rejects_like_the_native_one(fragments, template):
    document = (template % "".join(fragments)).encode()
    assert try_parse(parse_incrementally, document) == try_parse(jsonio.loads, document)


@pytest.mark.parametrize("unit", ["中", "😀", "\\ud83d\\ude00", "\\ud83d", "\\\\", 'é\\"'])
@pytest.mark.parametrize("padding", ["", "a"])
def test_incremental_parser_splits_no_character_of_a_long_string(unit, padding):
    document = f'"{padding}{unit * 100_000}"'.encode()
    assert parse_incrementally(document) == jsonio.loads(document)


def test_incremental_parser_limits_the_depth():
    with pytest.raises(ValueError, match="recursion limit"):
        parse_incrementally(b"[" * 10_000)


@given(json_values)
def test_incremental_serializers_write_the_same_bytes(value):
    assert serialize_json(value, LARGE_SIZE) == jsonio.dumps(value)
    canonical = b"".join(iterate_canonical_json(value, LARGE_SIZE))
    assert canonical == json.dumps(value, sort_keys=True).encode()


@pytest.mark.parametrize("encode", [str, str.encode])
def test_document_with_many_colons_is_parsed_intact(encode):
    value = {"text": "é:" * 300_000}
    assert parse_json(encode(json.dumps(value, ensure_ascii=False))) == value


def test_large_item_is_stored_intact():
    content = "x" * LARGE_SIZE + '😀"\n' + "中" * 500_000
    message = Message(role="user", content=content, extra={"numbers": [10**30, 0.1, None]})
    assert item_of(message.kind, body_of(message)) == message
    assert serialize_json([content], LARGE_SIZE) == jsonio.dumps([content])


def test_size_counts_text_and_elements_up_to_the_limit():
    assert measure_size({"key": ["text"]}) == 4 * ELEMENT_SIZE + len("keytext")
    messages = [Message(role="user", content="x" * 1000)] * 10_000
    assert LARGE_SIZE <= estimate_size(messages) < 10_000_000 < measure_size(messages)
