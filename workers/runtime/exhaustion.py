"""Detects that this process ran out of a resource, even if the tool catches the exception."""

import errno
import mmap
import sys
from types import CodeType

_TOOL_ID = 4
"""In `sys.monitoring`. Debuggers, coverage tools and profilers use 0 to 2."""
_RESERVE_BYTES = 2 << 20
_EXHAUSTION_TYPES = (MemoryError, OSError, RuntimeError)
_RESOURCE_BY_ERRNO: dict[int | None, str] = {
    errno.ENOMEM: "memory",
    errno.EMFILE: "file descriptors",
    errno.ENFILE: "file descriptors",
}


class ExhaustionDetector:
    resource: str | None = None
    """The resource that ran out, if one has."""

    def __init__(self) -> None:
        # Freed when a resource runs out, so that the host still has the memory to reply.
        self._reserve = mmap.mmap(-1, _RESERVE_BYTES, flags=mmap.MAP_PRIVATE)
        monitoring = sys.monitoring
        if not monitoring.get_tool(_TOOL_ID):
            monitoring.use_tool_id(_TOOL_ID, "toolq")
            monitoring.register_callback(_TOOL_ID, monitoring.events.RAISE, self._check_exception)
            monitoring.set_events(_TOOL_ID, monitoring.events.RAISE)

    def _check_exception(self, code: CodeType, offset: int, error: BaseException) -> None:
        if isinstance(error, _EXHAUSTION_TYPES) and (resource := _identify_resource(error)):
            self._reserve.close()
            self.resource = resource


def _identify_resource(error: BaseException) -> str | None:
    match error:
        case MemoryError():
            return "memory"
        case OSError():
            return _RESOURCE_BY_ERRNO.get(error.errno)
        case RuntimeError(args=(str(message),)) if message == "can't start new thread":
            return "threads"
    return None
