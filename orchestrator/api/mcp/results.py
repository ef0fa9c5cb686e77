"""How a call ended, as MCP content."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from mcp import types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from orchestrator.api.errors import ApiError
from orchestrator.loop.events import CallEnded
from toolq import jsonio
from toolq.large_json import parse_json
from toolq.records.results import FileRef, Outcome, Result

# Clients hand an image straight to their model, whose server refuses any other type.
_IMAGES = {"image/png", "image/jpeg", "image/webp", "image/gif"}
_TEXTS = ("text/", "application/json")
_MAX_STRUCTURED_ELEMENTS = 50_000
"""The `mcp` package copies them several times on the event loop."""


def result_of(
    ended: CallEnded, files: Sequence[tuple[FileRef, bytes]], revision: str
) -> types.CallToolResult:
    """What toolq's own model would read, then the files that it refers to."""
    result, value = ended.result, _json_value(ended.result)
    content = [_block_of(file, data) for file, data in files]
    if any(value == _reference_to(file) for file, _ in files):
        value = None  # The file is the whole result, and some clients show structure in its place.
    else:
        content.insert(0, types.TextContent(text=result.content))
    fits_revision = isinstance(value, dict) or revision in MODERN_PROTOCOL_VERSIONS
    return types.CallToolResult(
        content=content,
        structured_content=value if fits_revision else None,
        is_error=result.outcome is not Outcome.OK,
        _meta=_meta_of(ended),
    )


def failure_of(error: ApiError) -> types.CallToolResult:
    """toolq's own failure, in the shape of a tool's."""
    value = {"error": {"code": error.code, "message": str(error)}}
    text = types.TextContent(text=jsonio.dumps(value).decode())
    return types.CallToolResult(content=[text], structured_content=value, is_error=True)


def _json_value(result: Result) -> object:
    """None also for JSON that is too large, or that a client would refuse. The text has it."""
    try:
        # Readers limit depth, and the reply holds the value two levels down.
        return (
            parse_json(f"[[{result.content}]]", _MAX_STRUCTURED_ELEMENTS)[0][0]
            if result.is_json
            else None
        )
    except ValueError:
        return None


def _meta_of(ended: CallEnded) -> dict[str, Any]:
    meta = {"toolq/callId": ended.id, "toolq/retryAfter": ended.result.retry_after}
    return {key: value for key, value in meta.items() if value is not None}


def _reference_to(file: FileRef) -> dict[str, str | None]:
    return {"file_id": file.id, "media_type": file.media_type, "name": file.name}


def _block_of(file: FileRef, data: bytes) -> types.ContentBlock:
    meta = {"toolq/fileId": file.id}
    if file.media_type in _IMAGES:
        return types.ImageContent(data=_base64(data), mime_type=file.media_type, _meta=meta)
    if file.media_type.startswith("audio/"):
        return types.AudioContent(data=_base64(data), mime_type=file.media_type, _meta=meta)
    return types.EmbeddedResource(resource=_resource_of(file, data), _meta=meta)


def _resource_of(
    file: FileRef, data: bytes
) -> types.TextResourceContents | types.BlobResourceContents:
    uri = f"toolq://files/{file.id}" + (f"/{quote(file.name)}" if file.name else "")
    if file.media_type.startswith(_TEXTS):
        with suppress(UnicodeDecodeError):
            text = data.decode()
            return types.TextResourceContents(uri=uri, mime_type=file.media_type, text=text)
    return types.BlobResourceContents(uri=uri, mime_type=file.media_type, blob=_base64(data))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
