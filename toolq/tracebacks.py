"""Tracebacks that are fit for a log. An exception's text often quotes what caused it."""

import traceback
from collections.abc import Callable, Iterator


def traceback_of(
    error: BaseException, may_be_quoted: Callable[[BaseException], bool] = lambda _: False
) -> str:
    """The frames and types of it, of its causes and of a group's members."""
    return "".join(_lines(error, may_be_quoted, set())).rstrip("\n")


def _lines(
    error: BaseException, may_be_quoted: Callable[[BaseException], bool], seen: set[int]
) -> Iterator[str]:
    seen.add(id(error))
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for earlier in (cause, *members):
        if earlier is not None and id(earlier) not in seen:
            yield from _lines(earlier, may_be_quoted, seen)
            yield "That led to this:\n"
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    kind = type(error).__qualname__
    yield f"{kind}: {error}\n" if may_be_quoted(error) else f"{kind}\n"
