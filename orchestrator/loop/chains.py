"""Runs a chain's steps one after the other, with no model call between."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from orchestrator.catalog import Tool
from toolq import jsonio
from toolq.config.chains import INPUT, PREVIOUS, ChainStep
from toolq.large_json import parse_json
from toolq.offloading import offload
from toolq.records.items import Call
from toolq.records.results import FileRef, Outcome, Result
from toolq.sizes import estimate_size


async def run_chain(
    tool: Tool, arguments: str, run_step: Callable[[Call], Awaitable[Result]]
) -> Result:
    """The first step that fails ends it. Its result lists the files of all steps."""
    chain = tool.chain
    assert chain
    known: dict[str, Any] = {INPUT: await offload(len(arguments), parse_json, arguments)}
    files: tuple[FileRef, ...] = ()
    try:
        for number, (step, callee) in enumerate(zip(chain.steps, tool.steps, strict=True), 1):
            given = await offload(estimate_size(known), _build_arguments, step, known)
            result = await run_step(
                Call(call_id=f"step_{number}", name=callee.name, arguments=given)
            )
            if result.outcome is not Outcome.OK:
                return replace(_stopped_by(result, number, callee.name), files=files)
            files += result.files
            size = len(result.content)
            value = (
                await offload(size, parse_json, result.content)
                if result.is_json
                else result.content
            )
            known[PREVIOUS] = known[step.name or PREVIOUS] = value
        result = await offload(
            estimate_size(known), lambda: Result.of(jmespath.search(chain.result, known))
        )
        return replace(result, files=files)
    except (JMESPathError, ValueError, TypeError) as error:
        message = f"The chain could not pick a value from its results: {str(error)[:500]}"
        return replace(Result.failure(Outcome.TOOL_ERROR, message), files=files)


def _build_arguments(step: ChainStep, known: dict[str, Any]) -> str:
    picked = {name: jmespath.search(path, known) for name, path in step.pick.items()}
    present = {name: value for name, value in picked.items() if value is not None}
    return jsonio.dumps(step.arguments | present).decode()


def _stopped_by(failure: Result, number: int, tool: str) -> Result:
    message = f"Step {number}, {tool}: {failure.value['error']['message']}"
    if number == 1:
        return Result.failure(failure.outcome, message, failure.retry_after)
    # Not the step's own outcome, which may say that nothing ran and that it's safe to try again.
    return Result.failure(
        Outcome.TOOL_ERROR, f"{message} ({failure.outcome}; the steps before it have run)"
    )
