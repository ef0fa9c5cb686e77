"""Functions of whole numbers. Each bounds the size of its result before it does the work."""

import math
from fractions import Fraction

from toolq import InvalidArguments

from .arithmetic import whole
from .limits import MAX_EXPONENT, TooLarge
from .values import LARGEST, Value


def factorial(value: Value) -> Value:
    count = _natural(value, "The argument of a factorial")
    return _arrangements(count, count)


def perm(items: Value, chosen: Value) -> Value:
    role = "Each argument of perm"
    return _arrangements(_natural(items, role), _natural(chosen, role))


def _arrangements(items: int, chosen: int) -> Value:
    if 0 < chosen <= items:
        _check_size(math.log10(items) - math.log10(math.e), chosen)  # It is at least (n / e)^k.
    return Fraction(math.perm(items, chosen))


def comb(items: Value, chosen: Value) -> Value:
    n, k = (_natural(value, "Each argument of comb") for value in (items, chosen))
    if (fewer := min(k, n - k)) > 0:
        _check_size(math.log10(n) - math.log10(fewer), fewer)  # It is at least (n / k)^k.
    return Fraction(math.comb(n, k))


def gcd(*values: Value) -> Value:
    return Fraction(math.gcd(*(whole(value, "Each argument of gcd") for value in values)))


def lcm(*values: Value) -> Value:
    multiple = 1
    for value in values:
        multiple = math.lcm(multiple, whole(value, "Each argument of lcm"))
        if multiple >= LARGEST:
            raise TooLarge
    return Fraction(multiple)


def _natural(value: Value, role: str) -> int:
    number = whole(value, role)
    if number < 0:
        raise InvalidArguments(f"{role} must not be negative.")
    return number


def _check_size(digits_per_factor: float, factors: int) -> None:
    if Fraction(digits_per_factor) * factors > MAX_EXPONENT:
        raise TooLarge
