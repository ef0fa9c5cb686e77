"""Bounds the time of each native call that parses or serializes JSON of an untrusted size."""

import heapq
import json
from collections.abc import Callable, Iterator
from itertools import batched
from typing import Any

from toolq import jsonio
from toolq.incremental_parser import parse_incrementally
from toolq.sizes import ELEMENT_SIZE, LARGE_SIZE

MAX_ELEMENTS = 500_000
DIGITS_PER_ELEMENT = 20
"""Converting an integer takes quadratic time, so each run of this many digits counts extra."""
_MAX_NATIVE_LENGTH = 12 << 20
_MAX_NATIVE_MEMBERS = 200_000
"""An object member takes several times as long to parse as an array element."""
_SLICE_LENGTH = 256 << 10
_SORT_BATCH_SIZE = 20_000
_WHITESPACE = b" \t\r\n"
_NORMALIZATION = bytes.maketrans(b"123456789{}", b"000000000[]")


class TooManyElementsError(ValueError):
    def __init__(self, max_elements: int) -> None:
        super().__init__(f"over {max_elements:,} JSON elements")


class ElementCounter:
    """Counts the array elements and object members of a JSON document, without parsing it."""

    def __init__(self, max_elements: int = MAX_ELEMENTS) -> None:
        self.count = 0
        self._max_elements = max_elements
        self._is_in_string = False
        self._backslash = b""
        """One whose escaped character is in the next chunk."""
        self._suffix = b""
        """An opening bracket or digits, whose count depends on the next chunk."""

    def feed(self, chunk: bytes) -> None:
        """Raises TooManyElementsError. The document may be split anywhere."""
        syntax = self._suffix + self._remove_strings(chunk).translate(_NORMALIZATION, _WHITESPACE)
        if syntax.endswith(b"["):
            syntax, self._suffix = syntax[:-1], b"["
        else:
            digit_count = len(syntax) - len(syntax.rstrip(b"0"))
            self._suffix = b"0" * (digit_count % DIGITS_PER_ELEMENT)
        self.count += syntax.count(b",") + syntax.count(b"[") - syntax.count(b"[]")
        self.count += syntax.count(b"0" * DIGITS_PER_ELEMENT)
        if self.count > self._max_elements:
            raise TooManyElementsError(self._max_elements)

    def _remove_strings(self, chunk: bytes) -> bytes:
        """Replace each string by one quote."""
        chunk, self._backslash = self._backslash + chunk, b""
        if b"\\" in chunk:
            chunk = chunk.replace(b"\\\\", b"__").replace(b'\\"', b"__")
            self._backslash = b"\\" * chunk.endswith(b"\\")
        if b'"' not in chunk:
            return b"" if self._is_in_string else chunk
        segments = chunk.split(b'"')
        syntax = b'"'.join(segments[self._is_in_string :: 2])
        self._is_in_string ^= len(segments) % 2 == 0
        return syntax + b'"' * self._is_in_string


def check_element_count(document: bytes | str, max_elements: int = MAX_ELEMENTS) -> None:
    """Raises TooManyElementsError."""
    if len(document) <= max_elements:
        return
    counter = ElementCounter(max_elements)
    for start in range(0, len(document), _SLICE_LENGTH):
        chunk = document[start : start + _SLICE_LENGTH]
        counter.feed(chunk.encode(errors="replace") if isinstance(chunk, str) else chunk)


def parse_json(document: bytes | str, max_elements: int = MAX_ELEMENTS) -> Any:
    """Like `jsonio.loads`, but raises TooManyElementsError before it allocates any element."""
    check_element_count(document, max_elements)
    return parse_counted_json(document)


def parse_counted_json(document: bytes | str) -> Any:
    """Like `jsonio.loads`, for a document of any length whose element count has been checked."""
    if _is_quick_to_parse(document):
        return jsonio.loads(document)
    if isinstance(document, str):
        document = b"".join(jsonio.well_formed(text).encode() for text in _slice_text(document))
    return parse_incrementally(document)


def _is_quick_to_parse(document: bytes | str) -> bool:
    if len(document) <= _MAX_NATIVE_MEMBERS:
        return True
    if len(document) > _MAX_NATIVE_LENGTH:
        return False
    text = document.encode(errors="replace") if isinstance(document, str) else document
    # With a lone surrogate, `jsonio` parses the document three times.
    may_be_parsed_again = len(text) > _MAX_NATIVE_LENGTH // 4 and b"\\ud" in text.lower()
    return text.count(b":") <= _MAX_NATIVE_MEMBERS and not may_be_parsed_again


def estimate_parsed_size(document: bytes | str) -> int:
    """An upper bound in constant time, since an element may take only two characters."""
    return len(document) * ELEMENT_SIZE // 2


def serialize_json(value: object, size: int) -> bytes:
    """Like `jsonio.dumps`, but incremental if `size`, the value's estimated size, is large."""
    if size < LARGE_SIZE:
        return jsonio.dumps(value)
    return b"".join(iterate_json(value, jsonio.dumps))


def iterate_json(value: object, encode: Callable[[object], bytes]) -> Iterator[bytes]:
    """Yield chunks of whole characters. `encode` gets scalars, and slices of long strings."""
    return _merge(_iterate_json(value, encode, is_canonical=False))


def iterate_canonical_json(value: object, size: int) -> Iterator[bytes]:
    """Yield the chunks of `json.dumps(value, sort_keys=True)`, whose digests are stored."""
    if size < LARGE_SIZE:
        return iter([json.dumps(value, sort_keys=True).encode()])
    return _merge(_iterate_json(value, lambda leaf: json.dumps(leaf).encode(), is_canonical=True))


def _iterate_json(
    value: object, encode: Callable[[object], bytes], *, is_canonical: bool
) -> Iterator[bytes]:
    comma, colon = (b", ", b": ") if is_canonical else (b",", b":")
    if isinstance(value, dict):
        yield b"{"
        for index, key in enumerate(_sort_keys(value) if is_canonical else value):
            yield (comma if index else b"") + encode(str(key)) + colon
            yield from _iterate_json(value[key], encode, is_canonical=is_canonical)
        yield b"}"
    elif isinstance(value, list | tuple):
        yield b"["
        for index, member in enumerate(value):
            yield comma if index else b""
            yield from _iterate_json(member, encode, is_canonical=is_canonical)
        yield b"]"
    elif isinstance(value, str) and len(value) > _SLICE_LENGTH:
        yield b'"'
        for text in _slice_text(value):
            yield encode(text)[1:-1]
        yield b'"'
    else:
        yield encode(value)


def _sort_keys(members: dict[str, object]) -> Iterator[str]:
    return heapq.merge(*map(sorted, batched(members, _SORT_BATCH_SIZE, strict=False)))


def _slice_text(text: str) -> Iterator[str]:
    return (text[start : start + _SLICE_LENGTH] for start in range(0, len(text), _SLICE_LENGTH))


def _merge(tokens: Iterator[bytes]) -> Iterator[bytes]:
    buffer = bytearray()
    for token in tokens:
        buffer += token
        if len(buffer) >= _SLICE_LENGTH:
            yield bytes(buffer)
            buffer.clear()
    yield bytes(buffer)
