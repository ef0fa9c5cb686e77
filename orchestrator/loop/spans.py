"""The spans of a run and of its model calls."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING

from orchestrator.gate.refusal import Refusal
from orchestrator.loop.asking import Asker
from orchestrator.loop.failures import RunFailed, RunLost
from orchestrator.models import Reply
from orchestrator.models.failures import ModelError
from toolq.records.runs import ModelCall, Run, Status

if TYPE_CHECKING:
    from toolq.signals.tracing import Span, Tracer

_AGENT = "toolq"


def start_run_span(tracer: Tracer, run: Run) -> Span:
    """Under its `traceparent`: the request's, or after a takeover the first owner's span."""
    attributes = {
        "gen_ai.agent.name": _AGENT,
        "gen_ai.provider.name": _AGENT,
        "gen_ai.conversation.id": run.handling.conversation_id,
        "toolq.run.id": run.id,
        "toolq.run.kind": run.kind.value,
        "toolq.service": run.caller.service,
    }
    return tracer.start("invoke_agent", _AGENT, run.traceparent, attributes)


async def traced(tracer: Tracer, run: Run, asker: Asker, asking: Awaitable[Reply]) -> Reply:
    """One span covers a model call's retries and fallbacks."""
    route = asker.route
    attributes = {
        "gen_ai.provider.name": route.provider,
        "gen_ai.request.model": route.model,
        "toolq.run.id": run.id,
    }
    span = tracer.start("chat", route.model, run.traceparent, attributes, is_remote=True)
    try:
        reply = await asking
    except BaseException as error:
        span.end(code_of(error), _facts_of(asker.record))
        raise
    finish = "tool_calls" if reply.calls else reply.finish_reason
    span.end(None, {**_facts_of(asker.record), "gen_ai.response.finish_reasons": [finish]})
    return reply


def code_of(error: BaseException) -> str:
    match error:
        case RunFailed():
            return error.failure.code
        case ModelError():
            return str(error.code)
        case Refusal():
            return error.outcome.value
        case Exception() if not isinstance(error, RunLost):
            return type(error).__name__
    return Status.CANCELLED.value


def _facts_of(call: ModelCall | None) -> dict[str, object]:
    if not call:
        return {}
    facts: dict[str, object] = {"toolq.model.attempts": call.attempts}
    if call.status is Status.COMPLETED:
        facts["gen_ai.response.model"] = call.model
    if call.estimate:
        facts["toolq.usage.estimated_tokens"] = call.estimate.total_tokens
    if usage := call.usage:
        facts |= {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
        }
    return facts
