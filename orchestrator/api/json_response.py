"""JSON replies."""

from starlette.responses import Response

from toolq import jsonio
from toolq.large_json import serialize_json
from toolq.offloading import offload
from toolq.sizes import estimate_size


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return jsonio.dumps(content)


async def build_json_response(content: object) -> Response:
    """For content of any size."""
    size = estimate_size(content)
    body = await offload(size, serialize_json, content, size)
    return Response(body, media_type=JsonResponse.media_type)
