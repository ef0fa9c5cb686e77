"""Items as they are stored: a kind and a JSON body."""

import json
from collections.abc import Sequence
from typing import Any, get_args

from msgspec import Struct, to_builtins
from msgspec.json import Decoder

from toolq import jsonio
from toolq.large_json import iterate_json
from toolq.offloading import offload
from toolq.records.codec import encode
from toolq.records.items import Item
from toolq.records.terms import End, Terms
from toolq.sizes import ELEMENT_SIZE, LARGE_SIZE, estimate_size

_DECODERS = {shape.kind: Decoder(shape) for shape in (*get_args(Item), Terms, End)}


def body_of(value: object) -> str:
    return encode_body(value).decode()


def encode_body(value: object) -> bytes:
    """For a `bytea` parameter. asyncpg would encode a `text` one on the event loop."""
    if isinstance(value, Struct) and estimate_size(value) >= LARGE_SIZE:
        return b"".join(iterate_json(to_builtins(value), _encode_scalar))
    return encode(value)


def _encode_scalar(value: object) -> bytes:
    """Escapes text that is mostly ASCII: one emoji would quadruple the whole body's memory."""
    encoded = encode(value)
    if isinstance(value, str) and not value.isascii() and len(encoded) < 1.25 * len(value):
        return json.dumps(jsonio.well_formed(value)).encode()
    return encoded


def item_of(kind: str, body: str) -> Any:
    return _DECODERS[kind].decode(body)


async def decode_items(rows: Sequence[Sequence[Any]]) -> list[Any]:
    """Decode rows of a kind and a body."""
    return await offload(measure_rows(rows), lambda: [item_of(kind, body) for kind, body in rows])


def measure_rows(rows: Sequence[Sequence[Any]]) -> int:
    """Estimate the size of rows whose last column is a body."""
    return sum(len(row[-1]) for row in rows) + ELEMENT_SIZE * len(rows)
