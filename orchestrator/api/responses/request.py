"""The body of a request for a response."""

from copy import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from orchestrator.api.errors import unsupported
from orchestrator.api.functions import functions_of
from orchestrator.api.requests import MOST_FUNCTIONS, Label
from orchestrator.api.responses.input_items import InputItems, items_of
from orchestrator.api.responses.tool_options import (
    AllowedChoice,
    Closed,
    FunctionTool,
    Tool,
    ToolChoice,
    ToolqChoice,
    ToolqTools,
)
from orchestrator.loop.opening import Asked
from toolq.records.calls import Caller
from toolq.records.runs import Handling, RunKind
from toolq.records.terms import Terms, ToolScope

Json = dict[str, Any]
Metadata = Annotated[
    dict[Annotated[str, Field(max_length=64)], Annotated[str, Field(max_length=512)]],
    Field(max_length=16, fail_fast=True),
]
_LOGPROBS = "message.output_text.logprobs"
_ALL_OF_TOOLQ = ToolqTools(type="mcp", server_label="toolq")
_FOR_THE_MODEL = {
    "frequency_penalty",
    "parallel_tool_calls",
    "presence_penalty",
    "prompt_cache_key",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "temperature",
    "top_logprobs",
    "top_p",
    "user",
}


class _Reasoning(Closed):
    effort: str | None = None
    summary: Literal["auto"] | None = None
    """toolq shows no reasoning, which is among what `auto` may mean."""


class _PlainFormat(Closed):
    type: Literal["text", "json_object"]


class _SchemaFormat(Closed):
    type: Literal["json_schema"]
    name: str
    json_schema: Json = Field(alias="schema")
    description: str | None = None
    strict: bool | None = None


class _Text(Closed):
    format: _PlainFormat | _SchemaFormat = Field(_PlainFormat(type="text"), discriminator="type")
    verbosity: str | None = None


class _StreamOptions(Closed):
    include_obfuscation: Literal[False] = False


class _Conversation(BaseModel):
    id: Label


def _as_a_list(given: object) -> object:
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def _as_an_object(given: object) -> object:
    return {"id": given} if isinstance(given, str) else given


class ResponseRequest(Closed):
    model: Label | None = None
    input: Annotated[
        InputItems, BeforeValidator(_as_a_list, json_schema_input_type=str | InputItems)
    ] = []
    instructions: str | None = None
    previous_response_id: Label | None = None
    conversation: Annotated[
        _Conversation | None,
        BeforeValidator(_as_an_object, json_schema_input_type=str | _Conversation | None),
    ] = None
    background: bool = False
    store: bool = True
    stream: bool = False
    stream_options: _StreamOptions | None = None
    metadata: Metadata = {}
    include: list[
        Literal[
            "message.output_text.logprobs",
            "message.input_image.image_url",
            "reasoning.encrypted_content",
        ]
    ] = Field(default=[], fail_fast=True)
    truncation: Literal["auto", "disabled"] = "auto"

    tools: list[Tool] = Field(default=[], max_length=MOST_FUNCTIONS, fail_fast=True)
    tool_choice: ToolChoice = "auto"
    max_tool_calls: int | None = Field(default=None, ge=0)
    parallel_tool_calls: bool | None = None

    text: _Text = _Text()
    reasoning: _Reasoning | None = None
    max_output_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = None
    top_p: float | None = None
    top_logprobs: int | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    service_tier: str | None = None
    prompt_cache_key: str | None = None
    prompt_cache_retention: str | None = None
    user: Label | None = None
    safety_identifier: Label | None = None

    def asked(self, caller: Caller, credentials: dict[str, str]) -> Asked:
        """With no place yet in a conversation, or after another response."""
        self._refuse_what_cannot_be_honoured()
        toolq = next((t for t in self.tools if isinstance(t, ToolqTools)), _ALL_OF_TOOLQ)
        choice, allowed, only = self.tool_choice, None, toolq.only
        if isinstance(choice, ToolqChoice) and not choice.name:
            choice = AllowedChoice(type="allowed_tools", mode="required", tools=[choice])
        if isinstance(choice, AllowedChoice):
            allowed = frozenset(each.name for each in choice.tools if each.name)
            if all(each.name for each in choice.tools):
                ours = allowed - {t.name for t in self.tools if isinstance(t, FunctionTool)}
                only = ours if only is None else ours & only
            choice = choice.mode
        terms = Terms(
            # An approval needs its request to be stored.
            caller=replace(caller, can_approve=self.store),
            model=self.model,
            instructions=self.instructions,
            parameters=self._parameters(),
            functions=functions_of((t for t in self.tools if isinstance(t, FunctionTool)), allowed),
            scope=ToolScope(
                only=only, most_calls=self.max_tool_calls, needing_approval=toolq.named("always")
            ),
            stream=self.stream or self.background,
            may_trim=self.truncation == "auto",
            echo=self._echo(),
        )
        return Asked(
            kind=RunKind.RESPONSE,
            terms=terms,
            items=items_of(self.input),
            credentials=credentials,
            handling=Handling(background=self.background, stored=self.store),
            tool_choice=choice if choice in ("none", "required") else None,
            forced_tool=None if isinstance(choice, str) else choice.name,
            approves_all=toolq.approves_all,
            exempt=toolq.named("never"),
        )

    def _refuse_what_cannot_be_honoured(self) -> None:
        if self.conversation and self.previous_response_id:
            raise unsupported(
                "conversation", "Name a conversation or a previous response, not both."
            )
        if not (self.input or self.conversation or self.previous_response_id):
            raise unsupported("input", "There is nothing to respond to: send an input.")
        toolq = [tool for tool in self.tools if isinstance(tool, ToolqTools)]
        if len(toolq) > 1:
            raise unsupported("tools", "Name the server `toolq` only once.")
        needs_storing = {
            "background": self.background,
            "conversation": self.conversation,
            "require_approval": toolq and (toolq[0].approves_all or toolq[0].named("always")),
        }
        for name, is_asked_for in needs_storing.items():
            if is_asked_for and not self.store:
                raise unsupported("store", f"`{name}` needs the response to be stored.")

    def _parameters(self) -> Json:
        shape = self.text.format.model_dump(by_alias=True, exclude_none=True)
        if (kind := shape.pop("type")) == "json_schema":
            shape = {"json_schema": shape}
        renamed = {
            "max_completion_tokens": self.max_output_tokens,
            "reasoning_effort": self.reasoning and self.reasoning.effort,
            "verbosity": self.text.verbosity,
            "response_format": None if kind == "text" else {"type": kind, **shape},
            "logprobs": _LOGPROBS in self.include or bool(self.top_logprobs) or None,
        }
        parameters = {name: getattr(self, name) for name in self.model_fields_set & _FOR_THE_MODEL}
        if not self.top_logprobs:
            parameters.pop("top_logprobs", None)
        return parameters | {name: value for name, value in renamed.items() if value is not None}

    def _echo(self) -> Json:
        unshown = {"input", "instructions", "model", "include", "stream", "stream_options"}
        shown = self.model_fields_set - unshown
        return self.model_dump(mode="json", by_alias=True, include=shown) if shown else {}
