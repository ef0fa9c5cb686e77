"""The four operations, and what follows from them by comparing and rounding."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce

from toolq import InvalidArguments

from .limits import MAX_EXPONENT
from .values import PiMultiple, Value, bounds, decide, enclosing, sign, times_pi, within_limits


def add(left: Value, right: Value) -> Value:
    match left, right:
        case (other, Fraction(numerator=0)) | (Fraction(numerator=0), other):
            return other
        case PiMultiple(first), PiMultiple(second):
            return within_limits(times_pi(first + second))
    return _combine(operator.add, left, right)


def subtract(left: Value, right: Value) -> Value:
    return add(left, negate(right))


def negate(value: Value) -> Value:
    return multiply(value, Fraction(-1))


def multiply(left: Value, right: Value) -> Value:
    match left, right:
        case (PiMultiple(factor), Fraction() as scale) | (Fraction() as scale, PiMultiple(factor)):
            return within_limits(times_pi(factor * scale))
    return _combine(operator.mul, left, right)


def divide(left: Value, right: Value) -> Value:
    if sign(right) == 0:
        raise InvalidArguments("Division by zero is undefined. Check the divisor.")
    match left, right:
        case PiMultiple(first), PiMultiple(second):
            return within_limits(first / second)
        case PiMultiple(factor), Fraction() as divisor:
            return within_limits(times_pi(factor / divisor))
    return _combine(operator.truediv, left, right)


def _combine(
    operation: Callable[[Fraction, Fraction], Fraction], left: Value, right: Value
) -> Value:
    """Applies an operation that takes its extremes at its operands' bounds."""
    if isinstance(left, Fraction) and isinstance(right, Fraction):
        return within_limits(operation(left, right))
    corners = [operation(a, b) for a in set(bounds(left)) for b in set(bounds(right))]
    return within_limits(enclosing(*corners))


def compare(left: Value, right: int) -> int:
    return decide(lambda point: (point > right) - (point < right), left)


def absolute(value: Value) -> Value:
    low, high = bounds(value)
    if low < 0 < high:
        return enclosing(Fraction(0), -low, high)
    return negate(value) if low < 0 else value


def maximum(*values: Value) -> Value:
    return reduce(_larger, values)


def minimum(*values: Value) -> Value:
    return negate(maximum(*map(negate, values)))


def _larger(left: Value, right: Value) -> Value:
    (left_low, left_high), (right_low, right_high) = bounds(left), bounds(right)
    if left_low >= right_high:
        return left
    if right_low >= left_high:
        return right
    return _combine(max, left, right)


def total(*values: Value) -> Value:
    return reduce(add, values)


def mean(*values: Value) -> Value:
    return divide(total(*values), Fraction(len(values)))


def floor(value: Value) -> Value:
    return Fraction(decide(math.floor, value))


def ceiling(value: Value) -> Value:
    return Fraction(decide(math.ceil, value))


def truncate(value: Value) -> Value:
    return Fraction(decide(math.trunc, value))


def floor_divide(left: Value, right: Value) -> Value:
    return floor(divide(left, right))


def remainder(left: Value, right: Value) -> Value:
    return subtract(left, multiply(right, floor_divide(left, right)))


def round_half_away(value: Value, places: Value = Fraction(0)) -> Value:
    count = whole(places, "The places of round")
    if abs(count) > MAX_EXPONENT:
        raise InvalidArguments(f"round takes at most {MAX_EXPONENT} places.")
    unit = Fraction(10) ** -count

    def nearest(point: Fraction) -> Fraction:
        return sign(point) * math.floor(abs(point) / unit + Fraction(1, 2)) * unit

    return decide(nearest, value)


def whole(value: Value, role: str) -> int:
    below = decide(math.floor, value)
    if value != below:
        raise InvalidArguments(f"{role} must be a whole number.")
    return below
