import json
from datetime import timedelta

import pytest

from orchestrator.gate.arguments import ArgumentCheck, is_object
from orchestrator.gate.check_process import CheckProcessPool
from orchestrator.gate.refusal import Refusal
from toolq.large_json import MAX_ELEMENTS

NUMBERS = {"type": "array", "items": {"type": "number"}}
OPTIONAL_NUMBERS = {"anyOf": [{"type": "null"}, NUMBERS]}
UNIQUE = {"type": "array", "uniqueItems": True}
BACKTRACKING = {"type": "string", "pattern": r"(?=.*\d)x"}


def build_check(schema):
    return ArgumentCheck({"type": "object", "properties": {"value": schema}})


def encode_arguments(value):
    return json.dumps({"value": value}, separators=(",", ":"))


@pytest.mark.parametrize(
    "schema, cheap, expensive",
    [
        (NUMBERS, [1] * 100, [1] * 3000),
        (NUMBERS, "[1]", str([1] * 3000)),
        ({"anyOf": [NUMBERS, {"type": "string"}]}, "1," * 3000, [1] * 3000),
        (UNIQUE, [1, 2], [2**70 + index for index in range(500)]),
        (BACKTRACKING, "x1", "a" * 2000),
        (BACKTRACKING, "x1", "rejected"),
    ],
    ids=["elements", "elements in a string", "CSV", "uniqueItems", "long string", "mismatch"],
)
def test_only_a_cheap_check_runs_inline(schema, cheap, expensive):
    check = build_check(schema)
    assert check.try_inline(encode_arguments(cheap)) == check(encode_arguments(cheap))
    assert check.try_inline(encode_arguments(expensive)) is None


@pytest.mark.parametrize("schema", [NUMBERS, OPTIONAL_NUMBERS])
def test_large_arguments_report_only_their_first_error(schema):
    with pytest.raises(Refusal, match=r'^value\.1: "a" is not of type "number"$'):
        build_check(schema)(encode_arguments(["1", *["a"] * 3000]))


@pytest.mark.parametrize("encode", [list, str])
def test_element_limit_also_applies_to_json_in_a_string(encode):
    with pytest.raises(Refusal, match="over 500,000 JSON elements"):
        build_check(NUMBERS)(encode_arguments(encode([1] * (MAX_ELEMENTS + 1))))


def test_arguments_over_the_element_limit_stay_in_a_history():
    text = encode_arguments([1] * MAX_ELEMENTS)
    assert is_object(text) and not is_object(text[:-1])
    assert is_object(encode_arguments("x" * 300_000 + "\ud83d"))


async def test_subprocess_accepts_coerces_rejects_and_times_out():
    check = build_check(NUMBERS)
    valid, coercible, invalid = (encode_arguments([value] * 3000) for value in (1, "1", "a"))
    async with CheckProcessPool(timedelta(seconds=1)) as pool:
        assert await pool.check_arguments("shop", check, valid) == valid
        assert await pool.check_arguments("shop", check, coercible) == valid
        with pytest.raises(Refusal, match="is not of type"):
            await pool.check_arguments("shop", check, invalid)
        quadratic = encode_arguments("a" * 1_000_000)
        with pytest.raises(Refusal, match="took over 1 s"):
            await pool.check_arguments("shop", build_check(BACKTRACKING), quadratic)
