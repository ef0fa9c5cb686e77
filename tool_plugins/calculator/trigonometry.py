"""Circular functions, exact at the angles where their values are rational."""

from fractions import Fraction

from toolq import InvalidArguments

from .arithmetic import absolute, add, compare, divide, multiply, subtract
from .values import PiMultiple, Value, bounds, enclosing, estimate, monotonic, sign, times_pi

PI = PiMultiple(Fraction(1))
_RIGHT_ANGLE = PiMultiple(Fraction(1, 2))
_DEGREE = PiMultiple(Fraction(1, 180))

# By angle in degrees. By Niven's theorem, these and their mirror images are all that there are.
_SINES = {
    -90: Fraction(-1),
    -30: Fraction(-1, 2),
    0: Fraction(0),
    30: Fraction(1, 2),
    90: Fraction(1),
}
_TANGENTS = {-45: Fraction(-1), 0: Fraction(0), 45: Fraction(1)}


def radians(angle: Value) -> Value:
    return multiply(angle, _DEGREE)


def degrees(angle: Value) -> Value:
    return divide(angle, _DEGREE)


def sin(angle: Value) -> Value:
    if (exact := _exact_degrees(angle)) is not None:
        mirrored = abs((exact - 90) % 360 - 180) - 90  # The angle in ±90° with the same sine.
        if mirrored in _SINES:
            return _SINES[int(mirrored)]
        angle = radians(mirrored)
    # The slope of a sine is at most 1, so it strays no further than its angle does.
    around = enclosing(*bounds(angle))
    width = around.high - around.low
    ends = estimate("sin", around.low)
    return enclosing(max(min(ends) - width, Fraction(-1)), min(max(ends) + width, Fraction(1)))


def cos(angle: Value) -> Value:
    return sin(add(angle, _RIGHT_ANGLE))


def tan(angle: Value) -> Value:
    if (exact := _exact_degrees(angle)) is not None:
        reduced = (exact + 90) % 180 - 90
        if reduced == -90:
            raise InvalidArguments("tan is undefined at 90° (pi/2) and every 180° from there.")
        if reduced in _TANGENTS:
            return _TANGENTS[int(reduced)]
    return divide(sin(angle), cos(angle))


def asin(value: Value) -> Value:
    _check_is_sine(value)
    return _inverse("asin", _SINES, value)


def acos(value: Value) -> Value:
    return subtract(_RIGHT_ANGLE, asin(value))


def atan(value: Value) -> Value:
    return _inverse("atan", _TANGENTS, value)


def atan2(y: Value, x: Value) -> Value:
    if sign(x) == 0:
        if sign(y) == 0:
            raise InvalidArguments("atan2(0, 0) is undefined.")
        return times_pi(Fraction(sign(y), 2))
    angle = atan(divide(y, x))
    if sign(x) > 0:
        return angle
    return add(angle, PI) if sign(y) >= 0 else subtract(angle, PI)


def _exact_degrees(angle: Value) -> Fraction | None:
    if isinstance(angle, PiMultiple):
        return angle.factor * 180
    return Fraction(0) if angle == 0 else None


def _check_is_sine(value: Value) -> None:
    if compare(absolute(value), 1) > 0:
        raise InvalidArguments("asin and acos are defined only from -1 to 1.")


def _inverse(function: str, known: dict[int, Fraction], value: Value) -> Value:
    for angle, result in known.items():
        if result == value:
            return radians(Fraction(angle))
    return monotonic(function, value)
