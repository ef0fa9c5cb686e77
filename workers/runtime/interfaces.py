"""Decides whether two loads of a plugin describe a tool with the same interface."""

from typing import Any

_ANNOTATIONS = frozenset(("description", "title", "default", "examples"))


def is_same_interface(offered: dict[str, Any] | None, loaded: dict[str, Any] | None) -> bool:
    """Compares two descriptions of a tool, of which None means that the tool is absent.

    Annotations and the order of lists are ignored. They don't decide which arguments are valid,
    and may differ on every load, as a date in a description or an enum made from a set does.
    """
    return offered == loaded or _normalize(offered) == _normalize(loaded)


def _normalize(value: object) -> object:
    if isinstance(value, list):
        return sorted(map(_normalize, value), key=repr)
    if isinstance(value, dict):
        # A dict under such a key may be the schema of a parameter that is named `title`.
        return {
            key: None
            if key in _ANNOTATIONS and not isinstance(member, dict)
            else _normalize(member)
            for key, member in sorted(value.items())
        }
    return value
