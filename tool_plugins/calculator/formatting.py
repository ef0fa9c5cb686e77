"""Writes a value so that every digit is right, and stays right in any JSON reader."""

import sys
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from .values import Value, decide

_MAX_SAFE_INTEGER = 2**53 - 1


def write(value: Value, digits: int) -> tuple[int | float | str, bool]:
    """The value as a JSON number, or as text if a double would alter it; and whether it's exact."""
    if isinstance(value, Fraction) and value.denominator == 1:
        return _whole(value.numerator), True
    context = Context(prec=digits, rounding=ROUND_HALF_UP)
    rounded = decide(lambda point: context.divide(point.numerator, point.denominator), value)
    return _decimal(context.normalize(rounded), digits), rounded == value


def _whole(number: int) -> int | str:
    return number if abs(number) <= _MAX_SAFE_INTEGER else str(number)


def _decimal(number: Decimal, digits: int) -> int | float | str:
    if number.adjusted() >= digits:
        return f"{number:e}"  # Written out, it would end in zeros that aren't its digits.
    if number == int(number):
        return _whole(int(number))
    fits_a_double = (
        len(number.as_tuple().digits) <= sys.float_info.dig
        and number.adjusted() >= sys.float_info.min_10_exp
    )
    return float(number) if fits_a_double else f"{number:g}"
