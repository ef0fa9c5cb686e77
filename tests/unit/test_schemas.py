import jsonschema_rs
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.strategies import json_values
from workers.schemas import mend

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
NO_PARAMETERS = {"type": "object", "properties": {}, "required": []}


def taking(part, **beside):
    return {"type": "object", "properties": {"a": part}, **beside}


@pytest.mark.parametrize("nothing", [None, {}, [], {"type": "dict"}])
def test_no_parameters(nothing):
    assert mend(nothing) == NO_PARAMETERS


@pytest.mark.parametrize(
    ("part", "mended"),
    [
        ("str", TEXT),
        ({"type": "Long", "title": "A", "x-order": 1}, WHOLE),
        ({"type": "any"}, {}),
        ({**WHOLE, "maximum": None}, WHOLE),
        ({"type": "dict", "enum": ["low"]}, {**TEXT, "enum": ["low"]}),
        ({"type": "list"}, {"type": "array", "items": {}}),
        ({"type": "HashMap"}, {"type": "object", "properties": {}}),
        ({"items": TEXT}, {"type": "array", "items": TEXT}),
        ({"items": [TEXT, WHOLE]}, {"type": "array", "items": {"anyOf": [TEXT, WHOLE]}}),
        ({**TEXT, "nullable": True}, {"type": ["string", "null"]}),
        ({"anyOf": [TEXT, {"type": "null"}], "default": None}, {**TEXT, "default": None}),
        ({**WHOLE, "enum": ["1", "2"]}, {**WHOLE, "enum": [1, 2]}),
        ({**WHOLE, "enum": ["low"]}, {**TEXT, "enum": ["low"]}),
        ({"items": TEXT, "enum": ["x"]}, {"type": "array", "items": {**TEXT, "enum": ["x"]}}),
        ({"minimum": 0, "exclusiveMinimum": True}, {"exclusiveMinimum": 0}),
        ({"oneOf": [TEXT, {"not": TEXT}]}, {"anyOf": [TEXT, {}]}),
    ],
)
def test_what_is_mended(part, mended):
    assert mend(taking(part))["properties"] == {"a": mended}


def test_required_is_gathered_from_wherever_it_is_said():
    mended = mend(taking({**TEXT, "required": True}, required=["b", "b"]))
    assert mended == {"type": "object", "properties": {"a": TEXT, "b": {}}, "required": ["b", "a"]}


def test_references_are_inlined_until_they_recur():
    node = {"properties": {"next": {"$ref": "#/$defs/Node"}}}
    mended = mend(taking({"$ref": "#/$defs/Node"}, **{"$defs": {"Node": node}}))
    assert mended["properties"]["a"] == {"type": "object", "properties": {"next": {}}}


def test_a_choice_at_the_top_becomes_one_object():
    mended = mend({"oneOf": [taking(TEXT, required=["a"]), taking(WHOLE)]})
    assert mended == taking({"anyOf": [TEXT, WHOLE]}, required=[])


CHAIN = {"$defs": [{"$ref": f"#/$defs/{link + 1}"} for link in range(2000)]}


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ("text", "parameters must be an object"),
        (TEXT, "must be an object, not string"),
        (taking("colour"), "parameters.a: 'colour' is not a type"),
        (taking({"minimum": "low"}), "a.minimum"),
        (taking({"pattern": "("}), "a.pattern"),
        (taking({"$ref": "other.json"}), "other.json isn't part of the schema"),
        (taking({"$ref": "#anchor"}), "#anchor isn't part of the schema"),
        (taking({"$ref": "#/$defs/0"}, **CHAIN), "32 levels"),
        ({"required": [{}]}, "required must list names"),
    ],
)
def test_what_is_refused(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        mend(parameters)


names = st.sampled_from(["a", "b", "type"])
types = st.sampled_from(["object", "array", "string", "integer", "bool", "null", "any"])


def schemas_of(parts):
    """Random JSON hardly ever holds a keyword."""
    keywords = {
        "type": types | st.lists(types, max_size=2),
        "required": st.lists(names, max_size=2) | st.booleans(),
        "enum": st.lists(st.sampled_from(["1", "true", "null", "[]", "x", 1, []]), max_size=2),
        "$ref": st.sampled_from(["#", "#/properties/a", "#/anyOf/0"]),
        "default": st.none(),
        "properties": st.dictionaries(names, parts, max_size=2),
        **dict.fromkeys(["nullable", "exclusiveMinimum"], st.booleans()),
        **dict.fromkeys(["minimum", "description"], st.integers(0, 1)),
        **dict.fromkeys(["items", "additionalProperties"], parts),
        **dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], st.lists(parts, max_size=2)),
    }
    sound = st.one_of(*(st.tuples(st.just(key), value) for key, value in keywords.items()))
    wild = st.tuples(st.sampled_from(list(keywords)), json_values)
    return st.builds(
        lambda few, many: dict(few + many), st.lists(wild, max_size=1), st.lists(sound, max_size=4)
    )


schemas = st.recursive(types, schemas_of, max_leaves=8)


def parts_of(schema):
    yield schema
    inner = [schema.get("items"), schema.get("additionalProperties")]
    inner += schema.get("properties", {}).values()
    inner += [option for key in ("anyOf", "oneOf", "allOf") for option in schema.get(key, ())]
    for part in inner:
        if isinstance(part, dict):
            yield from parts_of(part)


@example(taking({"anyOf": ["object", "null"], "required": ["a"], "default": None}))
@example(taking({"anyOf": [{"anyOf": ["string", "null"]}, "null"], "default": None}))
@settings(max_examples=500)
@given(json_values | schemas | schemas.map(taking))
def test_any_value_is_mended_for_good_or_refused(parameters):
    try:
        mended = mend(parameters)
    except ValueError as refusal:
        assert "parameters" in str(refusal) or "levels" in str(refusal)
        return
    assert jsonschema_rs.meta.is_valid(mended)
    assert mend(mended) == mended
    assert mended["type"] == "object" and not mended.keys() & {"anyOf", "oneOf", "allOf"}
    for part in parts_of(mended):
        assert "$ref" not in part
        assert "object" not in part.get("type", "") or "properties" in part
        assert "array" not in part.get("type", "") or "items" in part
