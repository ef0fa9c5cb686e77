"""The shapes of replies. Routes write plain dicts for speed, and tests hold them to these."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from orchestrator.api.state import StateRecord
from toolq.records.results import Outcome

Json = dict[str, Any]


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class Error(BaseModel):
    error: Problem


class Health(BaseModel):
    status: Literal["ok"]


class Listing[Entry](BaseModel):
    object: Literal["list"]
    data: list[Entry]


class Page[Entry](Listing[Entry]):
    last_id: str | None = Field(description="Send it as `after` for the next page.")
    has_more: bool


class Deletion(BaseModel):
    deleted: Literal[True]


class ObjectDeletion(Deletion):
    id: str
    object: Literal["response.deleted", "conversation.deleted"]


class File(BaseModel):
    id: str
    media_type: str
    name: str | None
    bytes: int
    url: str


class RunSummary(BaseModel):
    files: list[File]
    turns_left_out: int = Field(description="How many old turns didn't fit the model's context.")
    call_limit_reached: bool = Field(description="Whether a call was past `MaxToolsPerRequest`.")


class ChatUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: dict[str, int]
    completion_tokens_details: dict[str, int]


class ChatAnswer(BaseModel):
    role: Literal["assistant"]
    content: str | list[Json] | None
    tool_calls: list[Json] = Field(default=[], description="Of the caller's own functions.")


class ChatChoice(BaseModel):
    index: int
    message: ChatAnswer
    logprobs: Json | None
    finish_reason: str


class ChatCompletion(BaseModel):
    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage | None
    toolq: RunSummary


class MessageItem(BaseModel):
    id: str
    type: Literal["message"]
    role: Literal["user", "assistant", "system", "developer"]
    status: Literal["in_progress", "completed", "incomplete"]
    content: list[Json]


class _CallItem(BaseModel):
    id: str
    name: str
    arguments: str


class McpCallItem(_CallItem):
    """A call of one of toolq's tools."""

    type: Literal["mcp_call"]
    server_label: Literal["toolq"]
    approval_request_id: str | None
    status: Literal["in_progress", "completed", "failed"]
    output: str | None
    error: Json | None


class ApprovalRequestItem(_CallItem):
    """A call that waits for an `mcp_approval_response`."""

    type: Literal["mcp_approval_request"]
    server_label: Literal["toolq"]


class ApprovalResponseItem(BaseModel):
    id: str
    type: Literal["mcp_approval_response"]
    approval_request_id: str
    approve: bool
    reason: str | None


class FunctionCallItem(_CallItem):
    """A call of the caller's own function, which waits for a `function_call_output`."""

    type: Literal["function_call"]
    call_id: str
    status: Literal["completed"]


class FunctionOutputItem(BaseModel):
    id: str
    type: Literal["function_call_output"]
    call_id: str
    output: str | list[Json]
    status: Literal["completed"]


OutputItem = MessageItem | McpCallItem | ApprovalRequestItem | FunctionCallItem
Item = OutputItem | ApprovalResponseItem | FunctionOutputItem


class ItemPage(Page[Item]):
    first_id: str | None


class ResponseUsage(BaseModel):
    input_tokens: int
    output_tokens: int
    total_tokens: int
    input_tokens_details: dict[str, int]
    output_tokens_details: dict[str, int]


class Response(BaseModel):
    """It also repeats the request's settings, such as `tools` and `temperature`."""

    id: str
    object: Literal["response"]
    created_at: int
    completed_at: int | None
    status: Literal["queued", "in_progress", "completed", "incomplete", "cancelled", "failed"]
    model: str
    output: list[OutputItem]
    error: Problem | None
    incomplete_details: dict[str, str] | None
    usage: ResponseUsage | None
    metadata: dict[str, str]
    toolq: RunSummary | None = Field(default=None, description="Once the response has ended.")


class Conversation(BaseModel):
    id: str
    object: Literal["conversation"]
    created_at: int
    metadata: dict[str, str]


class Model(BaseModel):
    id: str
    object: Literal["model"]


class ModelList(Listing[Model]):
    pass


class Tool(BaseModel):
    name: str
    object: Literal["tool"]
    aliases: list[str]
    description: str
    parameters: Json = Field(description="The JSON Schema of its arguments.")
    pool: str
    timeout_ms: int
    idempotent: bool
    version: str | None


class ToolList(Listing[Tool]):
    errors: Any = Field(default=None, description="What failed to load. For admin keys only.")


class ToolFailure(BaseModel):
    code: Outcome
    message: str


class ToolCall(BaseModel):
    """With `result` and `files` if the outcome is `ok`, and else with `error`."""

    id: str
    object: Literal["tool_call"]
    tool: str
    outcome: Outcome
    result: Any = None
    files: list[File] = []
    error: ToolFailure | None = None


class StatePage(Page[StateRecord]):
    pass


class StatesLoaded(BaseModel):
    loaded: int


class Limit(BaseModel):
    everyone: bool
    service: str | None
    user: str | None
    group: str | None
    tool: str | None
    tokens: bool
    quota: int | None
    blocked: bool
    expires_at: datetime | None


class ChangedLimit(Limit):
    warning: str | None


class LimitList(Listing[Limit]):
    pass


class UsageSums(BaseModel):
    tool_calls: int
    tool_errors: int
    refusals: int
    cache_hits: int
    model_calls: int
    model_errors: int
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    reasoning_tokens: int | None
    cache_write_tokens: int | None
    estimated_calls: int = Field(description="Model calls whose tokens include an estimate.")
    uncounted_calls: int = Field(description="Model calls whose tokens are unknown.")
    unpriced_calls: int = Field(description="Calls whose cost is unknown.")
    cost: str | None = Field(description="US dollars, as an exact decimal.")


class UsageLine(UsageSums):
    """It has those of its first six fields that `by` names."""

    tool: str = ""
    model: str = ""
    service: str = ""
    user: str | None = None
    group: str | None = None
    day: date = date.min


class UsageReport(Listing[UsageLine]):
    since: date
    until: date
    time_zone: str
    has_more: bool
    total: UsageSums


class Erasure(Deletion):
    runs: int
