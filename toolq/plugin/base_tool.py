"""`BaseTool`: a tool as an object, which carries its own state."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from toolq.plugin.progress import StreamWriter
from toolq.plugin.state import ToolInnerState
from toolq.plugin.tool import Declaration, as_names, name_of

if TYPE_CHECKING:
    from toolq.plugin.signature import Signature


class BaseTool:
    """A worker offers each one that a plugin holds in a variable, or in a list.

    There `inner_state` is only the starting state, and the current one is in Postgres.
    """

    def __init__(
        self,
        *,
        func: Callable[..., Any],
        name: str | None = None,
        description: str | None = None,
        inner_state: ToolInnerState | Mapping[str, Any] | None = None,
        exclude_params: Sequence[str] | None = None,
    ) -> None:
        self.func = func
        self.name = name or name_of(func)
        self.exclude_params = list(as_names(exclude_params or ()))
        self.inner_state = ToolInnerState.model_validate(inner_state or {})
        self._description = description

    @classmethod
    def from_callable(cls, func: Callable[..., Any], **options: Any) -> Self:
        return cls(func=func, **options)

    @property
    def description(self) -> str:
        return self._description or self._signature.description

    @property
    def declaration(self) -> Declaration:
        return Declaration(
            name=self.name,
            description=self._description,
            inner_state=self.inner_state,
            excluded=tuple(self.exclude_params),
        )

    def get_tool_schema(self) -> dict[str, Any]:
        parameters = self._signature.parameters()
        parameters.pop("additionalProperties", None)
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    async def __call__(self, /, **arguments: Any) -> Any:
        """Calls the function here and now, on this object's own state."""
        supplied = self._signature.supplied(
            {ToolInnerState: self.inner_state, StreamWriter: StreamWriter()}
        )
        value = self.func(**supplied | arguments)
        return await value if inspect.isawaitable(value) else value

    async def dump_state(self) -> ToolInnerState:
        return self.inner_state.model_copy(deep=True)

    async def load_state(self, input_state: ToolInnerState | Mapping[str, Any]) -> None:
        self.inner_state = ToolInnerState.model_validate(input_state).model_copy(deep=True)

    @cached_property
    def _signature(self) -> Signature:
        from toolq.plugin.signature import Signature  # Slow to import.

        return Signature(self.func, self.exclude_params)
