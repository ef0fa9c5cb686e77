"""`tools` and `tool_choice` in a request for a response."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, FailFast, Field, Tag, model_validator

from orchestrator.api.functions import FunctionDefinition
from orchestrator.validation import ClosedModel


class Closed(ClosedModel):
    """What it doesn't know it refuses by name, unless that is null and so asks for nothing."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class FunctionTool(FunctionDefinition, Closed):
    type: Literal["function"]
    defer_loading: Literal[False] = False


class _Names(Closed):
    tool_names: Annotated[list[str], FailFast()]


class _ApprovalFilter(Closed):
    always: _Names | None = None
    never: _Names | None = None


class ToolqTools(Closed):
    """It stands for toolq's own catalog, and so has no URL."""

    type: Literal["mcp"]
    server_label: Literal["toolq"]
    server_description: str | None = None
    allowed_tools: Annotated[list[str], FailFast()] | _Names | None = None
    require_approval: Literal["always", "never"] | _ApprovalFilter | None = None

    @property
    def only(self) -> frozenset[str] | None:
        allowed = self.allowed_tools
        names = allowed.tool_names if isinstance(allowed, _Names) else allowed
        return None if names is None else frozenset(names)

    @property
    def approves_all(self) -> bool:
        """But for the exempt. A filter that only exempts some means the rest."""
        rule = self.require_approval
        return rule == "always" or (
            isinstance(rule, _ApprovalFilter) and bool(rule.never) and not rule.always
        )

    def named(self, which: Literal["always", "never"]) -> frozenset[str]:
        names = getattr(self.require_approval, which, None)
        return frozenset(names.tool_names if names else ())


Tool = Annotated[FunctionTool | ToolqTools, Field(discriminator="type")]


class FunctionChoice(Closed):
    type: Literal["function"]
    name: str


class ToolqChoice(Closed):
    type: Literal["mcp"]
    server_label: Literal["toolq"]
    name: str | None = None


_OneChoice = Annotated[FunctionChoice | ToolqChoice, Field(discriminator="type")]


class AllowedChoice(Closed):
    type: Literal["allowed_tools"]
    mode: Literal["auto", "required"] = "auto"
    tools: Annotated[list[_OneChoice], FailFast()]


ToolChoice = Annotated[
    Annotated[Literal["none", "auto", "required"], Tag("word")]
    | Annotated[_OneChoice | AllowedChoice, Field(discriminator="type"), Tag("object")],
    Discriminator(lambda given: "word" if isinstance(given, str) else "object"),
]
