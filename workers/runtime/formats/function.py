"""A typed function, from `@tool`, from a `BaseTool` or plain."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from toolq import Context, Settings, StreamWriter, ToolInnerState
from toolq.plugin.problems import describe
from toolq.plugin.signature import Signature
from toolq.plugin.tool import Declaration
from workers.runtime.tools import HostedTool, Invocation


class FunctionTool(HostedTool):
    def __init__(
        self, function: Callable[..., Any], declared: Declaration, state_name: str
    ) -> None:
        self._function = function
        self._signature = signature = Signature(function, declared.excluded)
        if signature.unfilled:
            raise TypeError(f"the excluded parameter {signature.unfilled[0]} needs a default")
        self._typed_settings: dict[type, object] = {}
        if signature.is_stateful:
            self.first_state = (declared.inner_state or ToolInnerState()).as_json()
        settings_type = signature.settings_type
        self.description = {
            "name": declared.name,
            "description": declared.description or signature.description,
            "parameters": signature.parameters(),
            "aliases": declared.aliases,
            "settings_schema": settings_type.model_json_schema() if settings_type else None,
            "is_async": signature.is_async,
            "idempotent": declared.idempotent,
            "timeout": declared.timeout,
            "state_name": state_name if signature.is_stateful else None,
            "credentials": declared.credentials,
        }

    def configure(self, typed_settings: dict[str, Any]) -> None:
        kind = self._signature.settings_type or Settings
        try:
            self._typed_settings = {kind: kind.model_validate(typed_settings)}
        except ValidationError as error:
            raise ValueError(describe(error)) from None

    def invoke(self, call: Invocation) -> Any:
        values = {Context: call.context, ToolInnerState: call.state, StreamWriter: call.writer}
        supplied = self._signature.supplied({**values, **self._typed_settings})
        return self._function(**self._signature.read(call.arguments), **supplied)
