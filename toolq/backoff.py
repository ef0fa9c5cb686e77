"""The delay before a retry."""

import random
from datetime import timedelta

MAX_JITTER = 1.5
_MAX_EXPONENT = 20


def compute_backoff(attempt: int, initial: timedelta, maximum: timedelta) -> timedelta:
    """Returns the delay after the failure of `attempt`, which counts from 1.

    It doubles from `initial` up to `maximum`, and is then multiplied by a random factor between 1
    and `MAX_JITTER`, so that operations that failed together do not retry together.
    """
    delay = min(initial * (1 << min(attempt - 1, _MAX_EXPONENT)), maximum)
    return delay * random.uniform(1, MAX_JITTER)
