import json

import pytest
from hypothesis import given

from tests.support.strategies import json_values
from toolq import jsonio


@given(json_values)
def test_a_value_survives_the_round_trip(value):
    assert jsonio.loads(jsonio.dumps(value)) == json.loads(jsonio.dumps(value)) == value


def test_half_a_surrogate_pair_becomes_a_replacement_character():
    assert jsonio.loads(r'{"\ud83d": "a\udc00\ud83d\ude00"}') == {"\ufffd": "a\ufffd😀"}
    assert jsonio.dumps({"\ud83d": ["\udc00"]}) == '{"\ufffd":["\ufffd"]}'.encode()


@pytest.mark.parametrize(
    "text", ["", "{", "NaN", "1 2", "[" * 10_000, r'["\ud800",' + "[" * 10_000]
)
def test_what_is_not_json_raises_value_error(text):
    with pytest.raises(ValueError):
        jsonio.loads(text)
