"""The body of a Chat Completions request."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, FailFast, Field

from orchestrator.api.errors import ApiError, unsupported
from orchestrator.api.functions import FunctionDefinition, functions_of
from orchestrator.api.provider_references import (
    reject_references_in_items,
    reject_references_in_parameters,
)
from orchestrator.api.requests import MOST_FUNCTIONS, MOST_ITEMS, Label
from orchestrator.chat_messages import ChatMessage, items_of
from orchestrator.loop.opening import Asked
from orchestrator.validation import OpenModel, Preemptible
from toolq.records.calls import Caller
from toolq.records.runs import Handling, RunKind
from toolq.records.terms import Terms, ToolScope


class _Name(BaseModel):
    name: str


class _Named(BaseModel):
    type: Literal["function"] = "function"
    function: _Name


class _AllowedTools(BaseModel):
    mode: Literal["auto", "required"]
    tools: Annotated[list[Annotated[_Named, Preemptible]], FailFast()]


class _Allowed(BaseModel):
    type: Literal["allowed_tools"]
    allowed_tools: _AllowedTools


class _Tool(BaseModel):
    type: Literal["function"]
    function: FunctionDefinition


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(OpenModel):
    """Whatever isn't named here goes to the model as it came."""

    model: Label | None = None
    messages: list[ChatMessage] = Field(min_length=1, max_length=MOST_ITEMS, fail_fast=True)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: Label | None = None
    safety_identifier: Label | None = None
    n: int | None = None
    store: bool | None = None
    tools: Annotated[list[_Tool], FailFast()] | None = Field(
        default=None, max_length=MOST_FUNCTIONS
    )
    functions: list[Any] | None = None
    tool_choice: Literal["none", "auto", "required"] | _Named | _Allowed | None = None
    response_format: dict[str, Any] | None = None

    def asked(self, caller: Caller, credentials: dict[str, str]) -> Asked:
        self._refuse_what_cannot_be_honoured()
        try:
            items = items_of(self.messages)
        except ValueError as error:
            raise ApiError(400, "invalid_request", f"messages: {error}", param="messages") from None
        reject_references_in_items(items, "messages")
        reject_references_in_parameters(self.model_extra or {})
        also_for_the_model = {
            "user": self.user or None,
            "safety_identifier": self.safety_identifier or None,
            "response_format": self.response_format or None,
            "store": self.store,
        }
        parameters = {
            name: value for name, value in also_for_the_model.items() if value is not None
        }
        choice, forced, only = self.tool_choice, None, None
        if isinstance(choice, _Named):
            forced, choice = choice.function.name, None
        elif isinstance(choice, _Allowed):
            only = frozenset(tool.function.name for tool in choice.allowed_tools.tools)
            choice = choice.allowed_tools.mode
        functions = functions_of((tool.function for tool in self.tools or ()), only)
        terms = Terms(
            caller=caller,
            model=self.model,
            parameters=parameters | (self.model_extra or {}),
            functions=functions,
            scope=ToolScope(only=only and only - {function.name for function in functions}),
            stream=bool(self.stream),
        )
        return Asked(
            kind=RunKind.CHAT_COMPLETION,
            terms=terms,
            items=items,
            credentials=credentials,
            handling=Handling(stored=self.store is not False),
            tool_choice=choice,
            forced_tool=forced,
        )

    def _refuse_what_cannot_be_honoured(self) -> None:
        if self.n not in (None, 1):
            raise unsupported("n", "A run has one answer, so n must be 1.")
        if self.functions:
            raise unsupported("functions", "Send them as `tools`.")
