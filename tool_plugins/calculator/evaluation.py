"""Runs an expression at rising precision, until every digit of the result is certain."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from toolq import InvalidArguments

from .conventions import RESULT_IN_RADIANS, convention_behind
from .expression import Apply, Expression
from .formatting import write
from .limits import FULL_PRECISION, MAX_EXPONENT, MAX_OPERATIONS_AT_FULL_PRECISION
from .operations import OPERATIONS
from .values import SMALLEST, Interval, PiMultiple, Undecided, Value, precision, within_limits

_SPARE_DIGITS = (30, 300)
# Far shorter than the fractions that any interval at full precision holds by chance.
_MAX_SIMPLE_DENOMINATOR = 10**400


@dataclass(frozen=True, kw_only=True, slots=True)
class Answer:
    number: int | float | str
    exact: bool
    notes: tuple[str, ...]


def evaluate(expression: Expression, digits: int) -> Answer:
    for spare in _SPARE_DIGITS:
        with suppress(Undecided), precision(digits + spare):
            return _Attempt(is_last=False).run(expression, digits)
    if sum(isinstance(step, Apply) for step in expression.steps) > MAX_OPERATIONS_AT_FULL_PRECISION:
        raise InvalidArguments(
            "The result needs very high precision, for which the limit is "
            f"{MAX_OPERATIONS_AT_FULL_PRECISION} operations. Remove terms that cancel, "
            "or calculate it in parts."
        )
    with suppress(Undecided), precision(FULL_PRECISION):
        return _Attempt(is_last=True).run(expression, digits)
    raise InvalidArguments(
        f"The result is still uncertain at {FULL_PRECISION} digits of precision: terms cancel, "
        "or a value lies where a function jumps or is undefined. Simplify the expression."
    )


class _Attempt:
    def __init__(self, *, is_last: bool) -> None:
        self._is_last = is_last
        self._assumed = False
        self._notes: list[str | None] = []

    def run(self, expression: Expression, digits: int) -> Answer:
        value = self._value_of(expression)
        number, exact = self._apply(partial(write, digits=digits), [value])
        if isinstance(value, PiMultiple) and "°" in expression.text:
            self._notes.append(RESULT_IN_RADIANS)
        if not exact:
            self._notes.append(f"Rounded to {digits} significant digits.")
        if self._assumed:
            self._notes.append(
                f"A value within 1e-{MAX_EXPONENT} of a simple number, such as 0, "
                "was taken to equal it."
            )
        notes = tuple(dict.fromkeys(filter(None, self._notes)))
        return Answer(number=number, exact=exact and not self._assumed, notes=notes)

    def _value_of(self, expression: Expression) -> Value:
        stack: list[Value] = []
        for step in expression.steps:
            if isinstance(step, Apply):
                operands = [stack.pop() for _ in range(step.count)][::-1]
                value = self._apply(OPERATIONS[step.operation], operands)
                self._notes.append(convention_behind(step.operation, operands))
            else:
                value = step
            stack.append(within_limits(value))
        return stack.pop()

    def _apply[Outcome](
        self, operation: Callable[..., Outcome], operands: Sequence[Value]
    ) -> Outcome:
        try:
            return operation(*operands)
        except Undecided:
            if not self._is_last:
                raise
        # No precision can show that sqrt(2)^2 - 2 is zero, so assume it, and say so.
        self._assumed = True
        return operation(*map(_simplest, operands))


def _simplest(value: Value) -> Value:
    if not isinstance(value, Interval) or value.high - value.low >= SMALLEST:
        return value
    simple = value.low.limit_denominator(_MAX_SIMPLE_DENOMINATOR)
    return simple if value.low <= simple <= value.high else value
