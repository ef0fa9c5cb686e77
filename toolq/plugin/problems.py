"""Pydantic's errors as one line that a person or a model can act on."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

_MOST = 10
_PLAINER = {
    "extra_forbidden": "unknown key",
    "missing": "is required",
    "model_type": "must be a mapping of keys to values",
    "dict_type": "must be a mapping of keys to values",
    "list_type": "must be a list",
    "frozen_set_type": "must be a list",
    "decimal_parsing": "must be a plain number, such as 0.25",
}


def plain_message(problem: ErrorDetails) -> str:
    return _PLAINER.get(problem["type"], problem["msg"].removeprefix("Value error, "))


def describe(error: ValidationError) -> str:
    """Names each place and what is wrong there. It never shows a value, which may be a secret."""
    lines = []
    for problem in error.errors(include_input=False, include_url=False)[:_MOST]:
        place = ".".join(map(str, problem["loc"]))
        message = plain_message(problem)
        lines.append(f"{place}: {message}" if place else message)
    return "; ".join(lines)
