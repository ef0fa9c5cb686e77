"""The three kinds of value. Each is exact, or knows bounds that hold the true value."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from math import ceil, log2
from typing import Any

from .limits import FULL_PRECISION, MAX_EXPONENT, TooLarge, TooSmall


@dataclass(frozen=True, slots=True)
class PiMultiple:
    """Kept apart so that sin(pi) is 0 and tan(90°) is undefined, rather than nearly so."""

    factor: Fraction


@dataclass(frozen=True, slots=True)
class Interval:
    low: Fraction
    high: Fraction


type Value = Fraction | PiMultiple | Interval


class Undecided(Exception):
    """An interval is too wide to answer a question. More precision may help."""


def _bits(digits: int) -> int:
    return ceil(digits * log2(10))


LARGEST = Fraction(10**MAX_EXPONENT)
SMALLEST = 1 / LARGEST
MAX_EXACT_BITS = _bits(2 * MAX_EXPONENT)
"""A fraction with a longer numerator or denominator goes on as an interval."""
_FINEST_BIT = _bits(MAX_EXPONENT + FULL_PRECISION)
_GUARD_BITS = 32

_precision: ContextVar[int] = ContextVar("precision")


@contextmanager
def precision(digits: int) -> Iterator[None]:
    token = _precision.set(_bits(digits))
    try:
        yield
    finally:
        _precision.reset(token)


def times_pi(factor: Fraction) -> Value:
    return PiMultiple(factor) if factor else factor


def bounds(value: Value) -> tuple[Fraction, Fraction]:
    match value:
        case Fraction():
            return value, value
        case Interval(low, high):
            return low, high
        case PiMultiple(factor):
            return bounds(enclosing(*(factor * end for end in estimate("acos", Fraction(-1)))))


def enclosing(*points: Fraction) -> Interval:
    """The interval around `points`, its ends rounded outwards to the working precision."""
    return Interval(_round_down(min(points)), -_round_down(-max(points)))


def _round_down(point: Fraction) -> Fraction:
    magnitude = point.numerator.bit_length() - point.denominator.bit_length()
    unit = Fraction(2) ** max(magnitude - _precision.get(), -_FINEST_BIT)
    return point // unit * unit


def decide[Outcome](question: Callable[[Fraction], Outcome], value: Value) -> Outcome:
    """Asks a monotonic question, such as floor, whose answer must be the same at both bounds."""
    low, high = map(question, bounds(value))
    if low != high:
        raise Undecided
    return low


def sign(value: Value) -> int:
    return decide(lambda point: (point > 0) - (point < 0), value)


def within_limits(value: Value) -> Value:
    """Refuses a value that is out of range, and shortens one that is too long to keep exact."""
    if isinstance(value, Interval):
        if value.low == value.high == 0:
            return Fraction(0)
        if decide(lambda point: (point >= LARGEST) - (point <= -LARGEST), value):
            raise TooLarge
        if 0 < value.low <= value.high < SMALLEST or -SMALLEST < value.low <= value.high < 0:
            raise TooSmall
        return value
    rational = value.factor if isinstance(value, PiMultiple) else value
    if abs(rational) >= LARGEST:
        raise TooLarge
    if 0 < abs(rational) < SMALLEST:
        raise TooSmall
    return value if length_in_bits(rational) <= MAX_EXACT_BITS else enclosing(*bounds(value))


def length_in_bits(rational: Fraction) -> int:
    return max(rational.numerator.bit_length(), rational.denominator.bit_length())


def monotonic(function: str, value: Value) -> Interval:
    """Applies a function of mpmath that only rises or only falls between the value's bounds."""
    argument = enclosing(*bounds(value))
    ends = {argument.low, argument.high}
    return enclosing(*(bound for end in ends for bound in estimate(function, end)))


def estimate(function: str, point: Fraction) -> tuple[Fraction, Fraction]:
    """Two numbers on either side of a function's value at the end of an interval."""
    bits = _precision.get()
    context = _mpmath_context(bits + _GUARD_BITS)
    result = Fraction(*getattr(context, function)(context.mpf(point)).as_integer_ratio())
    error = result / 2**bits
    return result - error, result + error


@cache
def _mpmath_context(bits: int) -> Any:
    # Imported late: most expressions are rational and never pay for it.
    from mpmath import MPContext

    # mpmath's global context would share one precision between threads.
    context = MPContext()
    context.prec = bits
    return context
