"""Splits a stream of server-sent events, however its bytes arrive."""

import codecs

from toolq import jsonio
from toolq.large_json import parse_json


class EventSplitter:
    has_ended = False
    """After the last byte, or after `[DONE]`, on which some servers leave the stream open."""
    pending_size = 0
    """An upper bound of the bytes of the incomplete event."""

    def __init__(self) -> None:
        self._partial: list[bytes] = []
        self._data: list[bytes] = []
        self._is_error = False

    def get_work_size(self, piece: bytes | None) -> int:
        """Return how many bytes `split` may process. Without a line end it only buffers."""
        return self.pending_size if piece is None or b"\n" in piece else 0

    def split(self, piece: bytes | None) -> list[bytes]:
        """Gives the data of each event that the piece completes. None is the stream's end."""
        if piece is None:
            piece, self.has_ended = b"\n\n", True
        self._partial.append(piece)
        self.pending_size += len(piece)
        if b"\n" not in piece:
            return []
        *lines, rest = b"".join(self._partial).removeprefix(codecs.BOM_UTF8).split(b"\n")
        self._partial, events = [rest], []
        for line in lines:
            name, _, value = line.partition(b":")
            if name in (b"data", b"error"):  # The latter is llama.cpp's.
                self._data.append(value.strip())
            if name == b"error" or (name == b"event" and value.strip() == b"error"):
                self._is_error = True
            elif line in (b"", b"\r") and (self._data or self._is_error):
                data = b"\n".join(self._data)
                events.append(_as_error(data) if self._is_error else data)
                self._data, self._is_error = [], False
                self.pending_size = len(piece)
        if b"[DONE]" in events:
            self.has_ended, events = True, events[: events.index(b"[DONE]") + 1]
        return [event for event in events if event]


def _as_error(data: bytes) -> bytes:
    try:
        said = parse_json(data)
    except ValueError:
        said = data.decode(errors="replace")
    is_wrapped = isinstance(said, dict) and said.get("error")
    return jsonio.dumps(said if is_wrapped else {"error": said or "no reason given"})
