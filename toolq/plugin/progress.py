"""How a tool tells of its progress."""

from collections.abc import Callable


class StreamWriter:
    """Handed to a tool's parameter `stream_writer`. One that is made by hand drops everything."""

    def __init__(self, deliver: Callable[[object], None] = lambda _: None) -> None:
        self._deliver = deliver

    def put(self, payload: object) -> None:
        """Shows text, or any JSON value, to a streaming client. The model doesn't see it."""
        self._deliver(payload)
