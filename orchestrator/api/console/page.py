"""The page and its files, which hold no data."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from orchestrator.api.console.access import PRIVATE, admit_operator, reply
from orchestrator.api.errors import ApiError, api_error
from toolq.errors import Unavailable

router = APIRouter()
_FOLDER = Path(__file__).with_name("static")
_FILES = StaticFiles(directory=_FOLDER)
_PAGE = (_FOLDER / "index.html").read_bytes()
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_GUARDS = {
    **PRIVATE,
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
}


@router.get("/console")
async def read_page(request: Request) -> Response:
    """The status tells whether the key is an admin's. A browser sends none, and signs in."""
    status, headers = 200, {}
    try:
        await admit_operator(request)
    except (ApiError, Unavailable) as error:
        refusal = api_error(error)
        status, headers = refusal.status, refusal.headers
    return Response(_PAGE, status, _GUARDS | headers, "text/html")


@router.get("/console/static/{name}")
async def read_static_file(request: Request, name: str) -> Response:
    response = await _FILES.get_response(name, request.scope)
    # Or after an upgrade a browser would mix old modules with new ones.
    response.headers.update(_GUARDS | {"Cache-Control": "no-cache"})
    return response


@router.get("/console/api/access")
async def check_access(request: Request) -> Response:
    await admit_operator(request)
    return reply({})
