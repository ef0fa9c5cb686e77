"""Keeps large tool arguments away from the `mcp` package, which parses on the event loop."""

from dataclasses import dataclass

from orchestrator.api.errors import ApiError
from orchestrator.api.request_body import RequestBody
from orchestrator.loop.byte_budget import Reservation
from toolq import jsonio
from toolq.large_json import serialize_json
from toolq.sizes import MEDIUM_SIZE, measure_size

_MAX_ENVELOPE_SIZE = 6 << 20


@dataclass(frozen=True, slots=True)
class McpMessage:
    envelope: bytes
    """The JSON-RPC message, for the `mcp` package."""
    arguments: str | None
    """As JSON, if they have been removed from the envelope."""
    reservation: Reservation


def split_message(body: RequestBody) -> McpMessage:
    """Raises ApiError. Offload it."""
    if body.size < MEDIUM_SIZE:
        return McpMessage(body.content, None, body.reservation)
    try:
        document, arguments = body.parse(), None
    except ApiError:  # The `mcp` package answers any malformed message with a JSON-RPC error.
        return McpMessage(b"{", None, body.reservation)
    body.content = b""
    match document:
        case {"method": "tools/call", "params": {"arguments": dict()} as parameters}:
            arguments = serialize_json(parameters["arguments"], body.size).decode()
            document["params"]["arguments"] = {}
    if measure_size(document) > _MAX_ENVELOPE_SIZE:
        message = f"Without its arguments, the message is over {_MAX_ENVELOPE_SIZE >> 20} MiB."
        raise ApiError(413, "body_too_large", message)
    return McpMessage(jsonio.dumps(document), arguments, body.reservation)
