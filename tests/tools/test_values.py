"""Arguments and results that are easily bent on their way."""

import pytest

from toolq.testing import Turn


def test_a_huge_number_comes_back_whole(stack):
    reply = stack.post_call("huge_number")
    assert reply.status_code == 200 and reply.text.endswith(f'"result":1{"0" * 5000}}}')


def test_a_deep_result_comes_back_whole(stack):
    reply = stack.post_call("nest", {"depth": 230})
    assert reply.status_code == 200 and reply.text.endswith(f'"result":{"[" * 230}{"]" * 230}}}')


def test_a_result_that_is_too_deep_to_write_is_the_tools_error(stack):
    reply = stack.post_call("nest", {"depth": 5000})
    assert (reply.status_code, reply.json()["error"]["code"]) == (200, "tool_error")


def test_a_decimal_loses_no_digits(stack):
    amount = "12345678901234567890.123456789012345678900"
    assert stack.tools()["pay"]["parameters"]["properties"]["amount"]["type"] == "string"
    assert stack.result("pay", amount=amount) == amount


def test_a_decimal_that_is_sent_as_a_number_is_never_rounded(stack, model):
    amount = "0.12345678901234567890123"
    script = model.script(Turn(calls=[("pay", f'{{"amount": {amount}}}')]))
    stack.chat(script)
    assert script.results == [amount] or "invalid_arguments" in script.results[0]


@pytest.mark.parametrize("colour", ["pink", 3])
def test_the_error_for_an_optional_enum_names_the_allowed_values(stack, colour):
    message = stack.call("paint", colour=colour)["error"]["message"]
    assert all(name in message for name in ("red", "green", "blue", "black", "white"))
