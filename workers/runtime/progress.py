"""Sends a call's progress on, and drops a flood of it before anyone else has to read it."""

import sys
import time
from collections.abc import Callable
from typing import Any

from toolq import StreamWriter, jsonio

Send = Callable[[dict[str, Any]], None]

_BURST = 1000
_A_SECOND = 100
_BYTES_THAT_COUNT_AS_ONE_MORE = 1024
_LARGEST = 64 << 10


def rationed_writer(call: str, send: Send) -> StreamWriter:
    allowance, counted_at = float(_BURST), time.monotonic()

    def deliver(payload: object) -> None:
        nonlocal allowance, counted_at
        now = time.monotonic()
        allowance, counted_at = min(_BURST, allowance + (now - counted_at) * _A_SECOND), now
        if allowance < 1:
            return
        try:
            text = jsonio.dumps(payload, repr)  # Now, since the tool may change it.
        except ValueError as error:  # Progress must never fail a call.
            allowance -= 1
            print(f"progress is left out: {error}", file=sys.stderr)
            return
        allowance -= 1 + min(len(text), _LARGEST) // _BYTES_THAT_COUNT_AS_ONE_MORE
        if len(text) <= _LARGEST:
            send({"op": "progress", "id": call, "payload": text})

    return StreamWriter(deliver)
