"""Powers, roots and logarithms: exact for rational numbers that have a rational result."""

import math
from fractions import Fraction

from toolq import InvalidArguments

from .arithmetic import absolute, compare, divide, multiply, negate
from .limits import MAX_EXPONENT, TooLarge, TooSmall
from .values import (
    MAX_EXACT_BITS,
    Value,
    bounds,
    decide,
    length_in_bits,
    monotonic,
    sign,
    within_limits,
)

_MAX_NATURAL_LOG = math.ceil(MAX_EXPONENT * math.log(10)) + 1


def power(base: Value, exponent: Value) -> Value:
    if exponent == 0 or base == 1:
        return Fraction(1)
    if sign(base) == 0:
        return divide(Fraction(1), base) if sign(exponent) < 0 else base
    if sign(base) < 0:
        return _power_of_negative(base, exponent)
    exact = _rational_power(base, exponent)
    return exp(multiply(exponent, ln(base))) if exact is None else within_limits(exact)


def _power_of_negative(base: Value, exponent: Value) -> Value:
    if not isinstance(exponent, Fraction):
        decide(math.floor, exponent)  # Undecided if it may yet turn out to be whole.
    elif exponent.denominator % 2:
        size = power(negate(base), exponent)
        return negate(size) if exponent.numerator % 2 else size
    raise InvalidArguments(
        "This root or power of a negative number is not a real number, and complex numbers are "
        "not supported. An odd root needs an exact fraction, as in (-8)^(1/3)."
    )


def _rational_power(base: Value, exponent: Value) -> Fraction | None:
    """The power of a positive base, if it is rational and short enough to write out."""
    if not (isinstance(base, Fraction) and isinstance(exponent, Fraction)):
        return None
    if (length_in_bits(base) - 1) * abs(exponent) > MAX_EXACT_BITS:
        return None
    numerator = _whole_root(base.numerator, exponent.denominator)
    denominator = _whole_root(base.denominator, exponent.denominator)
    if numerator is None or denominator is None:
        return None
    return Fraction(numerator, denominator) ** exponent.numerator


def _whole_root(number: int, degree: int) -> int | None:
    if number == 1 or degree == 1:
        return number
    if degree >= number.bit_length():
        return None
    # Newton's method crawls at a high degree unless it starts just above the root.
    root_bits = math.log2(number) / degree
    shift = max(0, int(root_bits) - 40)
    root = math.ceil(math.exp2(root_bits - shift) * (1 + 1e-9)) << shift
    while (lower := ((degree - 1) * root + number // root ** (degree - 1)) // degree) < root:
        root = lower
    return root if root**degree == number else None


def sqrt(value: Value) -> Value:
    return power(value, Fraction(1, 2))


def cbrt(value: Value) -> Value:
    return power(value, Fraction(1, 3))


def exp(value: Value) -> Value:
    if compare(value, -_MAX_NATURAL_LOG) < 0:
        raise TooSmall
    return Fraction(1) if value == 0 else _growing("exp", value)


def sinh(value: Value) -> Value:
    return _growing("sinh", value)


def cosh(value: Value) -> Value:
    return Fraction(1) if value == 0 else _growing("cosh", absolute(value))


def tanh(value: Value) -> Value:
    return monotonic("tanh", value)


def _growing(function: str, value: Value) -> Value:
    if compare(absolute(value), _MAX_NATURAL_LOG) > 0:
        raise TooLarge
    return monotonic(function, value)


def ln(value: Value) -> Value:
    if sign(value) <= 0:
        raise InvalidArguments("A logarithm is undefined for zero and for negative numbers.")
    return Fraction(0) if value == 1 else monotonic("ln", value)


def log(value: Value, base: Value = Fraction(10)) -> Value:
    if sign(base) <= 0 or compare(base, 1) == 0:
        raise InvalidArguments("The base of a logarithm must be above zero, and not 1.")
    quotient = divide(ln(value), ln(base))
    guess = bounds(quotient)[0].limit_denominator(MAX_EXACT_BITS)
    return guess if _rational_power(base, guess) == value else quotient
