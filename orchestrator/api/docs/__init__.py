"""`/openapi.json` and `/docs`. They hold no data and need no key, which a browser couldn't send."""

import asyncio
from functools import cache
from importlib.resources import files

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse

from toolq import jsonio

router = APIRouter(include_in_schema=False)
_SCRIPT, _STYLES, _ICON = "swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png"


@router.get("/openapi.json")
async def read_spec(request: Request) -> Response:
    return Response(await asyncio.to_thread(_spec, request.app), media_type="application/json")


@router.get("/docs")
async def read_page() -> Response:
    # The addresses are relative, so that they hold behind a proxy that adds a prefix.
    page = get_swagger_ui_html(
        title="toolq",
        openapi_url="openapi.json",
        swagger_js_url=f"docs/{_SCRIPT}",
        swagger_css_url=f"docs/{_STYLES}",
        swagger_favicon_url=f"docs/{_ICON}",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )
    page.headers["Content-Security-Policy"] = "default-src 'self' 'unsafe-inline' data:"
    return page


@router.get("/docs/{name}")
async def read_asset(name: str) -> Response:
    if name not in (_SCRIPT, _STYLES, _ICON):
        raise HTTPException(404)
    return FileResponse(str(files("fastapi_swagger.resources") / name))


@cache
def _spec(app: FastAPI) -> bytes:
    from orchestrator.api.docs.spec import spec_of  # Its models would slow every start.

    return jsonio.dumps(spec_of(app.routes))
