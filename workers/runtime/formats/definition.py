"""A `tool_definition` dict. The worker sees to its conventions, which it shares with JavaScript."""

import inspect
from typing import Any

from toolq import jsonio
from toolq.plugin.signature import parameters_of
from workers.runtime.tools import HostedTool, Invocation


class DefinedTool(HostedTool):
    def __init__(self, definition: dict[str, Any]) -> None:
        self._execute: Any = definition.get("execute")
        if not callable(self._execute):
            raise TypeError("its `execute` is not a function")
        self._takes_context = "context" in parameters_of(self._execute)
        self.description = {
            "name": definition.get("name"),
            "description": definition.get("description"),
            "parameters": definition.get("parameters"),
            "is_async": inspect.iscoroutinefunction(self._execute),
            "is_definition": True,
        }

    def invoke(self, call: Invocation) -> Any:
        context = {"context": call.context} if self._takes_context else {}
        return self._execute(jsonio.loads(call.arguments), **context)
