"""Estimates the size of a value, which decides where it is processed.

A size is in bytes: the length of the text, plus `ELEMENT_SIZE` for each element.
"""

import math
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from toolq.records.results import Result

ELEMENT_SIZE = 64
MEDIUM_SIZE = 256 << 10
"""Below this size, a value is normally processed on the event loop."""
LARGE_SIZE = 4 << 20
SIZE_CLASSES = range(3)
"""Small, medium and large. Each has its own queues, so a value never waits for a larger class."""


def get_size_class(size: int) -> int:
    return (size >= MEDIUM_SIZE) + (size >= LARGE_SIZE)


def estimate_size(
    value: object, limit: float = LARGE_SIZE, element_size: int = ELEMENT_SIZE
) -> int:
    """Measure JSON values and records. Stops at `limit`, which bounds the time that it takes."""
    size = 0
    pending: list[Any] = [(value,)]
    while pending:
        members = pending.pop()
        size += element_size * len(members)
        if size >= limit:
            break
        for member in members:
            if not member:
                continue
            if (kind := type(member)) is str:
                size += len(member)
            elif kind is dict:
                pending += member.values(), member.keys()
            elif kind is list or kind is tuple:
                pending.append(member)
            elif kind is int:
                size += member.bit_length()
            elif kind is Result:
                size += len(member.content)
            elif isinstance(member, Struct):
                pending.append([field for field in astuple(member) if field])
    return size


def measure_size(value: object, element_size: int = ELEMENT_SIZE) -> int:
    """Like `estimate_size`, with no limit. Offload it for a value that is not small."""
    return estimate_size(value, math.inf, element_size)
