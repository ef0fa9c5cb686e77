import pytest
from hypothesis import given

from orchestrator.gate.coercion import coerce
from tests.support.strategies import json_values

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
DECIMAL = {"type": "string", "format": "decimal"}
SHAPE = {
    "type": "object",
    "properties": {
        "n": INTEGER,
        "note": {"anyOf": [STRING, {"type": "null"}]},
        "s": STRING,
    },
    "required": ["s"],
}


@pytest.mark.parametrize(
    ("value", "schema", "expected"),
    [
        ("3", INTEGER, 3),
        ("1.5", {"type": "number"}, 1.5),
        ("True", {"type": "boolean"}, True),
        (7, STRING, "7"),
        (19.99, DECIMAL, "19.99"),
        ("2", {"enum": [1, 2]}, 2),
        ('["1"]', {"type": "array", "items": INTEGER}, [1]),
        ({"n": "3", "s": "007"}, SHAPE, {"n": 3, "s": "007"}),
        ({"n": None, "note": None, "s": None}, SHAPE, {"note": None, "s": None}),
    ],
)
def test_a_value_is_read_as_the_schema_directs(value, schema, expected):
    assert repr(coerce(value, schema)) == repr(expected)


@pytest.mark.parametrize(
    ("value", "schema"),
    [
        ("007", INTEGER),
        ("3.5", INTEGER),
        ("1e999", {"type": "number"}),
        ("0.12345678901234567890123", {"type": "number"}),
        (1.10, STRING),
        (True, STRING),
        (1, {"type": "boolean"}),
        ("3", {"type": ["string", "integer"]}),
        (12345678901234567.89, DECIMAL),
    ],
)
def test_nothing_is_guessed_or_lost(value, schema):
    assert coerce(value, schema) is value


@given(json_values)
def test_with_no_schema_nothing_changes(value):
    assert repr(coerce(value, {})) == repr(value)


@given(json_values)
def test_coercing_twice_is_coercing_once(value):
    once = coerce({"n": value, "s": value}, SHAPE)
    assert coerce(once, SHAPE) == once
