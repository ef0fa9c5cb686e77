import json
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_json

from tool_plugins.calculator import CalculatorSettings, calculator
from tool_plugins.calculator.operations import FUNCTIONS
from toolq import ToolError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def outcome(expression, digits=10):
    """The calculation, or None if it was refused."""
    try:
        return calculator(expression, CalculatorSettings(MaxDigits=digits))
    except ToolError:
        return None


def as_read_with_doubles(calculation):
    result = json.loads(to_json(calculation), parse_int=float)["result"]
    return Decimal(str(result))


numbers = st.sampled_from(["0", "1", "2", "3", "10", "0.5", "007", "1,000", "2e3", "pi", "e"])
expressions = st.recursive(
    numbers,
    lambda inner: st.one_of(
        st.tuples(
            inner, st.sampled_from([*"+-*/^%", "", " % ", " mod ", "//", "**", " of "]), inner
        ).map("".join),
        st.builds("{}{}".format, st.sampled_from("-+√"), inner),
        st.builds("{}{}".format, inner, st.sampled_from("!%°²")),
        st.builds("{}({})".format, st.sampled_from(["", *FUNCTIONS]), inner),
        st.builds("{}({}, {})".format, st.sampled_from(list(FUNCTIONS)), inner, inner),
    ),
    max_leaves=6,
)


@seeded
@given(st.text() | st.text("0123456789.,e+-*/^%!°²√πx()[] =") | expressions)
def test_any_text_gives_a_finite_number_or_a_tool_error(text):
    calculation = outcome(text)
    assert calculation is None or as_read_with_doubles(calculation).is_finite()


@seeded
@given(expressions.map(outcome).filter(bool))
def test_the_shown_expression_gives_the_same_calculation(calculation):
    assert outcome(calculation["expression"]) == calculation


terms = st.lists(st.tuples(st.sampled_from("+-*/"), st.integers(1, 10**12)), max_size=8)


@seeded
@given(terms, st.integers(1, 40))
def test_arithmetic_agrees_with_fractions_through_json(terms, digits):
    products = [Fraction(1)]
    for sign, number in terms:
        if sign in "+-":
            products.append(Fraction(f"{sign}{number}"))
        else:
            products[-1] *= number if sign == "*" else Fraction(1, number)
    value = sum(products)
    context = Context(prec=1000 if value.denominator == 1 else digits, rounding=ROUND_HALF_UP)
    expected = context.divide(value.numerator, value.denominator)

    calculation = outcome("1" + "".join(f" {sign} {number}" for sign, number in terms), digits)

    assert as_read_with_doubles(calculation) == expected
    assert calculation["exact"] == (expected == value)


@seeded
@given(st.integers(1, 10**30), st.integers(2, 100))
def test_a_root_is_exact_only_for_a_perfect_power(root, degree):
    assert int(outcome(f"({root}^{degree})^(1/{degree})")["result"]) == root
    assert not outcome(f"({root}^{degree} + 1)^(1/{degree})")["exact"]


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        *((name, -50, 50) for name in ["sin", "cos", "tan", "atan", "exp", "sinh", "cosh", "tanh"]),
        *((name, "0.000001", 10**6) for name in ["sqrt", "cbrt", "ln", "log10"]),
        *((name, -1, 1) for name in ["asin", "acos"]),
    ],
)
@settings(seeded, max_examples=25)
@given(data=st.data())
def test_every_digit_of_a_function_is_right(name, low, high, data):
    argument = data.draw(st.decimals(low, high, places=6))
    with mpmath.workdps(120):
        reference = mpmath.nstr(getattr(mpmath, name)(mpmath.mpf(str(argument))), 100)
    expected = Context(prec=25, rounding=ROUND_HALF_UP).create_decimal(reference)
    assert as_read_with_doubles(outcome(f"{name}({argument})", 25)) == expected
