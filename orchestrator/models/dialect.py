"""What the two model APIs have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import replace
from functools import lru_cache
from typing import ClassVar

from msgspec.structs import asdict

from orchestrator.models import Json, Prompt
from orchestrator.models.failures import ModelError
from orchestrator.models.reading import Reader
from toolq import jsonio
from toolq.config.profiles import Profile
from toolq.large_json import serialize_json
from toolq.records.terms import Function

_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")


class Dialect(ABC):
    path: ClassVar[str]
    reader: ClassVar[type[Reader]]
    takes_the_callers_opaque_fields: ClassVar[bool]

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        # The tool list is written once, however many requests carry it.
        self._written = lru_cache(maxsize=64)(
            lambda tools: self._write(tool.function for tool in tools)
        )

    def body(self, model: str, prompt: Prompt) -> bytes:
        prompt, profile = self._with_a_choice_that_holds(prompt), self._profile
        tools = b",".join(
            filter(None, (self._written(prompt.tools), self._write(prompt.functions)))
        )
        left_out = profile.dropped.union(() if tools else _ONLY_WITH_TOOLS)
        fields = {
            profile.renamed.get(name, name): value
            for name, value in self._fields(model, prompt).items()
            if name not in left_out
        }
        body = serialize_json({**fields, "model": model}, prompt.size)
        return b"".join([b'{"tools":[', tools, b"],", memoryview(body)[1:]]) if tools else body

    def learns_from(self, error: ModelError, model: str) -> bool:
        """Whether the next request will differ, in a way that avoids this error."""
        return False

    @abstractmethod
    def _fields(self, model: str, prompt: Prompt) -> Json: ...

    @abstractmethod
    def _tool(self, function: Json) -> Json: ...

    def _write(self, functions: Iterable[Function]) -> bytes:
        given = (
            {name: value for name, value in asdict(function).items() if value is not None}
            for function in functions
        )
        return b",".join(jsonio.dumps(self._tool(fields)) for fields in given)

    def _with_a_choice_that_holds(self, prompt: Prompt) -> Prompt:
        """Where a server would ignore `tool_choice`, the list of tools says it instead."""
        match self._profile.tool_choice, prompt.parameters.get("tool_choice"):
            case "words_only" | "ignored", {"function": {"name": name}}:
                return replace(
                    prompt,
                    tools=tuple(tool for tool in prompt.tools if tool.name == name),
                    functions=tuple(own for own in prompt.functions if own.name == name),
                    parameters={**prompt.parameters, "tool_choice": "required"},
                )
            case "ignored", "none":
                return replace(prompt, tools=(), functions=())
        return prompt
