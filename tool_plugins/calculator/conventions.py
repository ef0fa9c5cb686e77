"""Notes for the places where another calculator would give another number."""

from collections.abc import Sequence
from fractions import Fraction

from .values import PiMultiple, Value, bounds

RESULT_IN_RADIANS = "An angle in the result is in radians. degrees(x) converts it."


def convention_behind(operation: str, operands: Sequence[Value]) -> str | None:
    match operation, operands:
        case "log", [_]:
            return "log(x) has base 10. The natural logarithm is ln(x)."
        case (("sin" | "cos" | "tan"), [angle]) if angle != 0 and not isinstance(angle, PiMultiple):
            return "An angle with no ° was taken as radians. For degrees, write sin(30°)."
        case (("asin" | "acos" | "atan" | "atan2"), _):
            return f"{operation} gives radians. degrees(x) converts them."
        case (("mod" | "//"), _) if any(map(_is_negative, operands)):
            return "The quotient was rounded down, so a remainder has the sign of the divisor."
        case (("^" | "pow"), [0, 0]):
            return "0^0 was taken as 1."
        case (("^" | "pow"), [base, Fraction() as exponent]):
            if exponent.denominator > 1 and _is_negative(base):
                return "The real root of a negative number was taken."
    return None


def _is_negative(value: Value) -> bool:
    return bounds(value)[1] < 0
