"""An expression as it was understood, and the ways to build one from smaller ones."""

from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto
from fractions import Fraction

from .limits import MAX_CHARACTERS, MAX_EXPONENT, TooLarge, TooSmall


@dataclass(frozen=True, slots=True)
class Apply:
    """Replaces the last `count` values with the result of an operation on them."""

    operation: str
    count: int


class Form(Enum):
    """What an expression looks like from outside. It decides on brackets and on ambiguity."""

    NUMBER = auto()
    CALL = auto()
    CLOSED = auto()
    """A constant, or something in brackets."""
    PERCENTAGE = auto()
    ANGLE = auto()
    MODULO = auto()
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class Expression:
    text: str
    """Spelled so that no rule of precedence is in doubt."""
    steps: tuple[Fraction | Apply, ...]
    """In postfix order, so that a long sum needs no deep recursion."""
    form: Form


def number(literal: str) -> Expression:
    mantissa, marker, power = literal.replace(",", "").partition("e")
    exponent = int(power or 0)
    # Checked before the power of ten is built. No mantissa is long enough to make up for it.
    if abs(exponent) > MAX_EXPONENT + MAX_CHARACTERS:
        raise TooLarge if exponent > 0 else TooSmall
    value = Fraction(mantissa) * Fraction(10) ** exponent
    return Expression(f"{Decimal(mantissa):f}{marker}{power}", (value,), Form.NUMBER)


def constant(name: str) -> Expression:
    return _apply(name, [], name, Form.CLOSED)


def call(name: str, arguments: list[Expression]) -> Expression:
    listed = ", ".join(argument.text for argument in arguments)
    return _apply(name, arguments, f"{name}({listed})", Form.CALL)


def bracketed(inner: Expression) -> Expression:
    return replace(inner, text=f"({inner.text})", form=Form.CLOSED)


def negated(operand: Expression) -> Expression:
    keeps_form = operand.form in (Form.PERCENTAGE, Form.ANGLE)
    text = operand.text if keeps_form else _closed(operand)
    return _apply("negate", [operand], f"-{text}", operand.form if keeps_form else Form.OTHER)


def suffixed(operand: Expression, sign: str) -> Expression:
    form = {"%": Form.PERCENTAGE, "°": Form.ANGLE}.get(sign, Form.OTHER)
    return _apply(sign, [operand], _closed(operand) + sign, form)


def power(base: Expression, exponent: Expression) -> Expression:
    return _apply("^", [base, exponent], f"{_closed(base)}^{_closed(exponent)}", Form.OTHER)


def joined(left: Expression, sign: str, right: Expression) -> Expression:
    if sign in ("+", "-") and left.form is right.form is Form.PERCENTAGE:
        form = Form.PERCENTAGE
    else:
        form = Form.MODULO if sign == "mod" else Form.OTHER
    return _apply(sign, [left, right], f"{left.text} {sign} {right.text}", form)


def _closed(operand: Expression) -> str:
    is_closed = operand.form in (Form.NUMBER, Form.CALL, Form.CLOSED)
    return operand.text if is_closed else f"({operand.text})"


def _apply(operation: str, operands: list[Expression], text: str, form: Form) -> Expression:
    steps = [step for operand in operands for step in operand.steps]
    return Expression(text, (*steps, Apply(operation, len(operands))), form)
