"""Lists of items, page by page."""

from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from orchestrator.api.errors import ApiError
from orchestrator.api.json_response import build_json_response
from orchestrator.api.requests import Label


class PageQuery(BaseModel):
    after: Label | None = None
    limit: int = Field(default=20, ge=1, le=100)
    order: Literal["asc", "desc"] = "desc"

    def unknown_cursor(self) -> ApiError:
        return ApiError(404, "item_not_found", f"There is no item {self.after!r}.", param="after")


async def page(data: list[dict[str, Any]], *, has_more: bool) -> Response:
    first, last = (data[0]["id"], data[-1]["id"]) if data else (None, None)
    return await build_json_response(
        {"object": "list", "data": data, "first_id": first, "last_id": last, "has_more": has_more}
    )
