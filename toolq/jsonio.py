"""JSON that keeps whole numbers exact and is always valid UTF-8."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_core import from_json, to_json, to_jsonable_python


def dumps(value: object, other: Callable[[Any], object] | None = None) -> bytes:
    """Also takes dataclasses, pydantic models, dates and the like. NaN becomes "NaN".

    `other` gives what to write for a value of any other type.
    """
    try:
        return to_json(value, inf_nan_mode="strings", fallback=other, context=other)
    except ValueError as error:
        if "surrogates not allowed" not in str(error):
            raise
    return _mend_surrogates(value, other)


def loads(document: bytes | bytearray | str) -> Any:
    """Raises ValueError for what isn't JSON."""
    try:
        return from_json(
            well_formed(document) if isinstance(document, str) else document, allow_inf_nan=False
        )
    except ValueError as error:
        return from_json(_mend_surrogates(_with_surrogates(document, error)))


def loads_piece(document: bytes) -> Any:
    """Keeps lone surrogates, since the next piece of a stream may hold their other halves."""
    try:
        return from_json(document)
    except ValueError as error:
        return _with_surrogates(document, error)


def _with_surrogates(document: bytes | bytearray | str, refusal: ValueError) -> Any:
    # Half of a surrogate pair is legal JSON, and JavaScript writes one when it cuts an emoji.
    if "hex escape" not in str(refusal):
        raise refusal
    try:
        return json.loads(document)
    except RecursionError:
        raise ValueError("recursion limit exceeded") from None


def well_formed(text: str) -> str:
    """The text, with U+FFFD in the place of each lone surrogate."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def _mend_surrogates(value: object, other: Callable[[Any], object] | None = None) -> bytes:
    plain = partial(to_jsonable_python, fallback=other, context=other)
    text = json.dumps(value, ensure_ascii=False, default=plain)
    return dumps(from_json(well_formed(text)))
