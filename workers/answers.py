"""What is done around a tool, the same for every format: its order, and checks on its answer."""

import base64
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import convert

from toolq.plugin.state import LONGEST_STATE
from toolq.records.calls import Claim, Ending
from toolq.records.results import FileRef, Outcome, Result
from toolq.records.state import StateVersion
from workers import definitions
from workers.hosts.order import Answer, Order
from workers.redaction import Redactor
from workers.runtime.replies import MAX_FILE_BYTES, MAX_FILE_COUNT, MAX_RESULT_CHARACTERS
from workers.toolbox import ServedTool

_UNKNOWN_TYPE = "application/octet-stream"
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}(; ?charset=[\w-]{1,40})?", re.ASCII)


def order_for(
    tool: ServedTool,
    claim: Claim,
    *,
    deadline: float,
    credentials: Mapping[str, str],
    on_progress: Callable[[str], None],
) -> Order:
    """Of the request's `credentials`, the tool gets those that it has declared.

    `on_progress` takes JSON.
    """
    declared = {
        name: credentials[name.lower()] for name in tool.credentials if name.lower() in credentials
    }
    redact = tool.kind.plugin.toolq_secrets
    if declared:
        redact |= Redactor(declared.values())
    arguments = claim.arguments

    def pass_on(payload: str) -> None:
        with suppress(ValueError):  # What can't be read can't be redacted.
            on_progress(redact.within(payload))

    return Order(
        tool=tool.own_name,
        arguments=definitions.with_defaults(arguments, tool.entry.parameters)
        if tool.is_definition
        else arguments,
        claim=claim,
        deadline=deadline,
        credentials=declared,
        redact=redact,
        on_progress=pass_on,
    )


def ending_of(answer: Answer, tool: ServedTool, order: Order) -> Ending:
    """A call that failed leaves neither files nor state."""
    try:
        return _checked(answer, tool, order.claim, order.redact)
    except ValueError as error:
        failure = Result.failure(
            Outcome.TOOL_ERROR, f"The tool ran, but its answer is refused: {error}."
        )
        return Ending(hold=order.claim.hold, result=failure)


def _checked(answer: Answer, tool: ServedTool, claim: Claim, redact: Redactor) -> Ending:
    result = convert(answer["result"], Result)
    if tool.is_definition:
        result = definitions.judged(result)
    if result.outcome is not Outcome.OK:
        message = redact.up_to_a_cut(result.value["error"]["message"])
        failure = Result.failure(result.outcome, tool.kind.plugin.secrets.up_to_a_cut(message))
        return Ending(hold=claim.hold, result=failure, is_free=bool(answer.get("is_free")))

    content = redact.within(result.content) if result.is_json else redact(result.content)
    files, state = answer.get("files", ()), answer.get("state")
    contents = [base64.b64decode(file["data"]) for file in files]
    _check_sizes(content, state, contents)
    contents = list(map(tool.kind.plugin.toolq_secrets.redact_bytes, contents))
    if files or content is not result.content:
        references = map(partial(_reference, redact=redact), files, contents, strict=False)
        result = replace(result, content=content, files=tuple(references))
    if state:
        state = StateVersion(
            body=redact.within(state), number=claim.state.number if claim.state else 0
        )
    return Ending(hold=claim.hold, result=result, contents=contents, state=state)


def _check_sizes(content: str, state: str | None, files: list[bytes]) -> None:
    if len(content) > MAX_RESULT_CHARACTERS:
        raise ValueError(f"its result is over {MAX_RESULT_CHARACTERS:,} characters long")
    if state and len(state) > LONGEST_STATE:
        raise ValueError(f"its state is over {LONGEST_STATE:,} characters long")
    if len(files) > MAX_FILE_COUNT or sum(map(len, files)) > MAX_FILE_BYTES:
        raise ValueError(
            f"it returned over {MAX_FILE_COUNT} files or over {MAX_FILE_BYTES >> 20} MiB"
        )


def _reference(file: dict[str, Any], content: bytes, redact: Redactor) -> FileRef:
    """The type and the name will stand in HTTP headers."""
    media_type = redact(str(file["media_type"]))
    name = "".join(filter(str.isprintable, redact(str(file["name"] or ""))))[-200:]
    return FileRef(
        id=file["file_id"],
        media_type=media_type if _MEDIA_TYPE.fullmatch(media_type) else _UNKNOWN_TYPE,
        name=re.split(r"[/\\]", name)[-1] or None,
        size=len(content),
    )
