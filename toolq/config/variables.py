"""`${NAME}` in the config's values."""

import os
import re
from typing import Any

_REFERENCE = re.compile(r"\$\{([^}]*)\}")


def expand(value: Any) -> Any:
    """Fills in variables at any depth. Raises ValueError for one that isn't set."""
    if isinstance(value, dict):
        return {key: expand(member) for key, member in value.items()}
    if isinstance(value, list):
        return [expand(member) for member in value]
    return _REFERENCE.sub(_lookup, value) if isinstance(value, str) else value


def _lookup(reference: re.Match[str]) -> str:
    if not reference[1].isidentifier():
        raise ValueError("write a variable as ${NAME}, with nothing else between the braces")
    try:
        return os.environ[reference[1]]
    except KeyError:
        raise ValueError(f"the environment variable {reference[1]} is not set") from None


def find_variable_names(value: object) -> set[str]:
    return set(_REFERENCE.findall(repr(value)))


def values_in(value: object) -> set[str]:
    """The values of the variables that it refers to."""
    return {os.environ[name] for name in find_variable_names(value) if name in os.environ}
