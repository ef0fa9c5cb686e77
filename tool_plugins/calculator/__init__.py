"""The `calculator` tool: text → tokens → expression → value → digits."""

from typing import Any

from pydantic import Field, field_validator

from toolq import Settings, tool

from .evaluation import evaluate
from .operations import FUNCTIONS
from .parser import parse


class CalculatorSettings(Settings):
    max_digits: int = Field(default=10, ge=1, le=1000)
    """The significant digits of a result that isn't a whole number."""
    allow_functions: bool = True
    allowed_functions: tuple[str, ...] = tuple(FUNCTIONS)

    @field_validator("allowed_functions")
    @classmethod
    def _only_known(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(name.lower() for name in given)
        if unknown := [name for name in names if name not in FUNCTIONS]:
            raise ValueError(
                f"no such function: {', '.join(unknown)}. Choose from {', '.join(FUNCTIONS)}"
            )
        return names


@tool(aliases=["计算器"], idempotent=True)
def calculator(expression: str, settings: CalculatorSettings) -> dict[str, Any]:
    """Calculates an arithmetic expression. Whole numbers are exact; a rounded result says so.

    It knows + - * / ^ mod ! %, pi, e and functions such as sqrt, ln, sin, round, max and comb.
    log(x) has base 10; write ln(x) or log(x, base) for another. Angles are in radians unless
    marked with °, as in sin(30°).

    Args:
        expression: One expression with no variables or units, such as "(15 * 27) / sqrt(2)".
    """
    parsed = parse(expression, settings.allowed_functions if settings.allow_functions else ())
    answer = evaluate(parsed, settings.max_digits)
    notes = {"notes": list(answer.notes)} if answer.notes else {}
    return {"expression": parsed.text, "result": answer.number, "exact": answer.exact, **notes}
