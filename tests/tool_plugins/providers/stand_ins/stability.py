import base64

from .openai import PNG
from .server import KEY, Answer, StandIn, demand

_IMAGE = base64.b64encode(PNG).decode()
_RATIOS = ("1:1", "16:9", "9:16", "21:9", "9:21", "3:2", "2:3", "5:4", "4:5")


def _error(status, name):
    return Answer(status, {"id": "e1", "name": name, "errors": [name.replace("_", " ")]})


class Stability(StandIn):
    routes = {
        f"POST /v2beta/stable-image/generate/{path}": "generate"
        for path in ("core", "ultra", "sd3")
    }
    troubles = {
        "quota": _error(402, "payment_required"),
        "throttle": _error(429, "rate_limit_exceeded"),
        "refusal": _error(403, "content_moderation"),
        "blurred": Answer(200, {"image": _IMAGE, "finish_reason": "CONTENT_FILTERED"}),
        "fault": _error(500, "internal_error"),
    }

    def generate(self, request):
        demand(request.headers.get("Authorization") == f"Bearer {KEY}", _error(401, "unauthorized"))
        form, invalid = request.body, _error(400, "bad_request")
        demand(request.content_type == "multipart/form-data", invalid)
        demand(request.headers["Accept"] == "application/json", invalid)
        demand(isinstance(form["prompt"], str) and len(form["prompt"]) <= 10_000, invalid)
        demand(form.get("aspect_ratio", "1:1") in _RATIOS, invalid)
        demand(form.get("style_preset") not in ("vivid", "natural"), invalid)
        demand(form["prompt"].isascii(), _error(422, "invalid_language"))
        return {"image": _IMAGE, "finish_reason": "SUCCESS", "seed": 41}
