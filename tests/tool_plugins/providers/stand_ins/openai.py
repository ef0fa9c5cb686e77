import base64

from .server import KEY, Answer, StandIn, demand

PNG = b"\x89PNG\r\n\x1a\n and so on"


def _error(status, code, message="refused", kind="invalid_request_error"):
    return Answer(status, {"error": {"message": message, "type": kind, "code": code}})


def completion(content, finish_reason="stop"):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": 30, "completion_tokens": 4}}


class OpenAi(StandIn):
    """As a translator, it writes its input in capitals."""

    routes = {"POST /images/generations": "generate", "POST /chat/completions": "complete"}
    troubles = {
        "quota": _error(429, "credit_balance_exhausted", kind="insufficient_quota"),
        "throttle": _error(429, "rate_limit_exceeded"),
        "refusal": _error(400, "moderation_blocked"),
        "fault": _error(500, None, kind="server_error"),
    }

    def generate(self, request):
        self._check_key(request)
        body = request.body
        demand(body["model"].startswith("gpt-image-2.6-"), _error(404, "model_not_found"))
        demand(not {"style", "response_format"} & set(body), _error(400, "unknown_parameter"))
        qualities = ("auto", "low", "medium", "high", "xhigh", "max")
        demand(body.get("quality", "auto") in qualities, _error(400, "invalid_value"))
        usage = {"input_tokens": 12, "output_tokens": 4000}
        return {"data": [{"b64_json": base64.b64encode(PNG).decode()}], "usage": usage}

    def complete(self, request):
        self._check_key(request)
        demand(request.body["model"] == "polyglot", _error(404, "model_not_found"))
        return completion(request.body["messages"][-1]["content"].upper())

    def _check_key(self, request):
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        message = f"Incorrect API key provided: {given[:8]}******{given[-4:]}."
        demand(given == KEY, _error(401, "invalid_api_key", message))
