"""An example of a tool that is kept in a pool of its own. Put your plugins beside it."""

from math import isqrt
from typing import Annotated

from pydantic import Field

from toolq import tool


@tool
def count_primes(below: Annotated[int, Field(ge=2, le=100_000_000)]) -> int:
    """Counts the primes that are less than a number."""
    sieve = bytearray([1]) * below
    for factor in range(2, isqrt(below) + 1):
        if sieve[factor]:
            sieve[factor**2 :: factor] = bytes(len(range(factor**2, below, factor)))
    return sieve.count(1, 2)
