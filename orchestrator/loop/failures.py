"""Why a run can't start, or can't go on."""

import logging

from orchestrator.gate.refusal import Refusal
from orchestrator.models.failures import ModelError, Remedy
from toolq.errors import StatementTimeoutError
from toolq.records.results import Outcome
from toolq.records.runs import Status
from toolq.records.terms import Failure

log = logging.getLogger(__name__)


class RunLost(Exception):
    """The run was cancelled, or another process has taken it over."""


class RunFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


TIMED_OUT = Failure(
    code="run_timeout",
    message="The run took longer than ToolSystem.RunTimeout allows.",
    status=504,
)
INTERRUPTED = Failure(
    code="interrupted",
    message="The run was interrupted. Its tool calls may or may not have taken effect.",
    status=503,
)
CANCELLED = Failure(code="cancelled", message="The run was cancelled.", status=409)
ERASED = Failure(
    code="content_erased",
    message="The run has ended, and its content was deleted or was never to be stored.",
    status=409,
)
INTERNAL = Failure(
    code="internal_error", message="toolq failed. Its log has the cause.", status=500, may_pass=True
)
STATEMENT_TIMED_OUT = Failure(
    code="unavailable",
    message="A database statement of this run timed out repeatedly.",
    status=503,
    may_pass=True,
)
OF_STATUS = {Status.CANCELLED: CANCELLED, Status.INTERRUPTED: INTERRUPTED}


def bad_request(param: str, message: str, *, code: str = "invalid_request") -> RunFailed:
    return RunFailed(Failure(code=code, message=message, status=400, param=param))


def not_found(kind: str, id: str, param: str | None = None) -> RunFailed:
    message = f"There is no {kind} {id[:100]!r}."
    return RunFailed(Failure(code=f"{kind}_not_found", message=message, status=404, param=param))


def failure_of(error: Exception) -> Failure:
    match error:
        case RunFailed():
            return error.failure
        case StatementTimeoutError():
            return STATEMENT_TIMED_OUT
        case ModelError():
            return Failure(
                code=error.code,
                message=str(error),
                status=error.status,
                may_pass=error.remedy is Remedy.RETRY,
                retry_after=error.retry_after.total_seconds() if error.retry_after else None,
            )
        case Refusal():  # Within a run, it is a block or a spent token budget.
            status = 403 if error.outcome is Outcome.FORBIDDEN else 429
            after = error.result.retry_after
            return Failure(code=error.outcome, message=str(error), status=status, retry_after=after)
    log.error("toolq failed", exc_info=error)
    return INTERNAL
