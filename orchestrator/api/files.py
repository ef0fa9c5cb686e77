"""`/v1/files`: what tools have made."""

import base64
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from orchestrator.api.backend import admit
from orchestrator.api.errors import ApiError
from orchestrator.api.requests import caller_of
from orchestrator.api.stored_reads import limit_stored_read
from orchestrator.loop.events import Ended
from toolq.records.results import FileRef

router = APIRouter()


def listed_file(file: FileRef, content: bytes | None = None) -> dict[str, Any]:
    """Give the content of one that isn't stored."""
    url = f"/v1/files/{file.id}/content"
    if content is not None:
        url = f"data:{file.media_type};base64,{base64.b64encode(content).decode()}"
    return {
        "id": file.id,
        "media_type": file.media_type,
        "name": file.name,
        "bytes": file.size,
        "url": url,
    }


def summary_of(ended: Ended) -> dict[str, Any]:
    """What toolq adds to the last reply of a conversation."""
    files = [listed_file(file, ended.contents.get(file.id)) for file in ended.files]
    return {
        "files": files,
        "turns_left_out": ended.end.turns_left_out,
        "call_limit_reached": ended.call_limit_reached,
    }


@router.get("/v1/files/{file_id}/content")
@limit_stored_read
async def read_file(request: Request, file_id: str) -> Response:
    backend, service = await admit(request)
    found = file_id.isprintable() and await backend.store.files.read(
        file_id, caller_of(request, service)
    )
    if not found:
        raise ApiError(404, "file_not_found", "There is no such file.")
    file, content = found
    name = quote(file.name or file.id, safe="")
    headers = {
        "Content-Type": file.media_type,
        # A tool may have made HTML or SVG, which must not run as a page of this server's.
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private",
    }
    return Response(content, headers=headers)
