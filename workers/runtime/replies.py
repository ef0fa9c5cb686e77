"""What a tool returns or raises, as a host's reply."""

import base64
import sys
import uuid
from collections.abc import Collection
from typing import Any

from toolq import File, InvalidArguments, Rejected, ToolError, ToolInnerState
from toolq.records.results import Outcome, Result
from toolq.tracebacks import traceback_of

OUTDATED_MESSAGE = "The tool did not run, because its schema has changed since it was offered."
MAX_RESULT_CHARACTERS = 16_000_000
MAX_FILE_COUNT = 100
MAX_FILE_BYTES = 64 << 20
_LONGEST_ERROR = 4000


class CallFailure(ToolError):
    """For a loader that knows better than `tool_error` how a call ended."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


class OutdatedToolError(CallFailure):
    def __init__(self) -> None:
        super().__init__(Outcome.UNAVAILABLE, OUTDATED_MESSAGE)


def reply_of(value: object, state: ToolInnerState | None) -> dict[str, Any]:
    files: dict[File, dict[str, Any]] = {}

    def refer_to(other: Any) -> object:
        if not isinstance(other, File):
            if hasattr(other, "tolist"):  # NumPy's arrays and numbers.
                return other.tolist()
            raise TypeError(f"it holds a {type(other).__name__}")
        new = {
            "file_id": f"file-{uuid.uuid4().hex}",
            "media_type": other.media_type,
            "name": other.name,
        }
        return files.setdefault(other, new)

    try:
        result = Result.of(File(value) if isinstance(value, bytes | bytearray) else value, refer_to)
    except (ValueError, TypeError) as error:
        raise ToolError(f"The tool ran, but its result can't be written as JSON: {error}") from None
    try:
        stored = state and state.as_json()
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The tool ran, but its state can't be stored: {error}") from None
    _check_size(result, files)
    attached = [
        {**reference, "data": base64.b64encode(file.data)} for file, reference in files.items()
    ]
    return {"result": result, "files": attached, "state": stored}


def _check_size(result: Result, files: Collection[File]) -> None:
    """The worker checks too, but only after the whole reply has blocked its event loop."""
    if len(result.content) > MAX_RESULT_CHARACTERS:
        cause = f"its result is over {MAX_RESULT_CHARACTERS:,} characters long"
    elif len(files) > MAX_FILE_COUNT or sum(len(file.data) for file in files) > MAX_FILE_BYTES:
        cause = f"it returned over {MAX_FILE_COUNT} files or over {MAX_FILE_BYTES >> 20} MiB"
    else:
        return
    raise ToolError(f"The tool ran, but its answer is refused: {cause}.")


def failure_of(error: BaseException) -> dict[str, Any]:
    outcome = Outcome.TOOL_ERROR
    if isinstance(error, CallFailure):
        outcome = error.outcome
    elif isinstance(error, InvalidArguments):
        outcome = Outcome.INVALID_ARGUMENTS
    elif not isinstance(error, ToolError):
        print(traceback_of(error), file=sys.stderr)  # Its text is in the result.
    is_free = isinstance(error, Rejected) or outcome is Outcome.UNAVAILABLE
    return {
        "result": Result.failure(outcome, explain(error)),
        "is_free": is_free,
        "is_outdated": isinstance(error, OutdatedToolError),
    }


def explain(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "MemoryError: the tool went past its memory limit"
    text = str(error)[:_LONGEST_ERROR]
    if isinstance(error, ToolError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
