"""Every failure, in the shape of OpenAI's errors."""

import math
from copy import replace
from typing import Any

from starlette.exceptions import HTTPException

from orchestrator.api.json_response import JsonResponse
from orchestrator.gate.refusal import Refusal
from orchestrator.loop.capacity import TOO_MANY_RUNS
from orchestrator.loop.failures import INTERRUPTED, RunLost, failure_of
from toolq.errors import AmbiguousServiceError, Unavailable
from toolq.records.results import Outcome, Result
from toolq.records.terms import Failure

STATUS_OF_REFUSAL = {
    Outcome.INVALID_ARGUMENTS: 400,
    Outcome.FORBIDDEN: 403,
    Outcome.DENIED: 403,
    Outcome.UNKNOWN_TOOL: 404,
    Outcome.STATE_NOT_FOUND: 404,
    Outcome.QUOTA_EXCEEDED: 429,
    Outcome.RATE_LIMITED: 429,
    Outcome.UNAVAILABLE: 503,
}
_MAX_MESSAGE_LENGTH = 10_000
"""A message may quote the request."""
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ApiError(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(message[:_MAX_MESSAGE_LENGTH])
        self.status = status
        self.code = code
        self.param = param and param[:_MAX_MESSAGE_LENGTH]
        self.headers = headers or {}

    def body(self) -> dict[str, Any]:
        kind = _TYPES.get(
            self.status, "invalid_request_error" if self.status < 500 else "server_error"
        )
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }

    def response(self) -> JsonResponse:
        return JsonResponse(self.body(), self.status, self.headers)


def refused(result: Result) -> ApiError:
    status, headers = STATUS_OF_REFUSAL[result.outcome], {}
    if status == 429:
        headers["Retry-After"] = str(math.ceil(result.retry_after or 1))
    if result.outcome is Outcome.QUOTA_EXCEEDED:  # The SDKs' few quick tries would be in vain.
        headers["x-should-retry"] = "false"
    return ApiError(status, result.outcome, result.value["error"]["message"], headers=headers)


def failed(failure: Failure) -> ApiError:
    headers = {} if failure.may_pass else {"x-should-retry": "false"}
    if failure.retry_after:
        headers["Retry-After"] = str(math.ceil(failure.retry_after))
    # The server closes it after an exception that it didn't expect. And if this orchestrator is
    # full, a new connection may reach another.
    if failure.status == 500 or failure.code == TOO_MANY_RUNS:
        headers["Connection"] = "close"
    return ApiError(
        failure.status, failure.code, failure.message, param=failure.param, headers=headers
    )


def failed_run(failure: Failure, *, has_called: bool) -> ApiError:
    """After a tool call the SDKs must not send the request again, or its tools would run twice."""
    return failed(replace(failure, may_pass=False) if has_called else failure)


def unsupported(param: str, message: str) -> ApiError:
    return ApiError(400, "unsupported_value", message, param=param)


def api_error(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case Refusal(outcome=Outcome.UNKNOWN_TOOL):
            return ApiError(400, error.outcome, str(error), param="tool_choice")
        case Refusal():
            return refused(error.result)
        case AmbiguousServiceError():
            return ApiError(400, "ambiguous_service", str(error), param="service")
        case Unavailable():
            message = "toolq can't reach its database. Try again shortly."
            return ApiError(503, "unavailable", message, headers={"Retry-After": "1"})
        case RunLost():
            return failed(INTERRUPTED)
        case HTTPException():
            code = error.detail.lower().replace(" ", "_")
            return ApiError(
                error.status_code, code, error.detail, headers=dict(error.headers or {})
            )
    return failed(failure_of(error))
