"""The `@tool` decorator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from types import MethodType
from typing import Any, cast, overload

from toolq.plugin.state import ToolInnerState

MARK = "__toolq_tool__"


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """What a tool's author says about it. `Tools.<name>` in the config overrides the policy."""

    name: str
    description: str | None = None
    aliases: tuple[str, ...] = ()
    idempotent: bool = False
    timeout: timedelta | None = None
    credentials: tuple[str, ...] = ()
    inner_state: ToolInnerState | None = None
    excluded: tuple[str, ...] = ()
    """Parameters that the model neither sees nor sets."""


@overload
def tool[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def tool[Function: Callable[..., Any]](
    *,
    name: str | None = None,
    description: str | None = None,
    aliases: Sequence[str] = (),
    idempotent: bool = False,
    timeout: timedelta | None = None,
    credentials: Sequence[str] = (),
    inner_state: ToolInnerState | None = None,
) -> Callable[[Function], Function]: ...
def tool[Function: Callable[..., Any]](
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    aliases: Sequence[str] = (),
    idempotent: bool = False,
    timeout: timedelta | None = None,
    credentials: Sequence[str] = (),
    inner_state: ToolInnerState | None = None,
) -> Function | Callable[[Function], Function]:
    """Offers a typed function, sync or async, to the model. It stays an ordinary function.

    Args:
        name: What the model calls it. By default, the function's name.
        description: What the model reads about it. By default, the docstring.
        aliases: Other names under which the config may set its policy.
        idempotent: Whether a call may run again after its worker died.
        timeout: Its time limit, unless the config sets one for this tool.
        credentials: The names of the end user's credentials that its `Context` may hold.
        inner_state: The state that its parameter `inner_state` starts from.
    """
    if function is not None and not callable(function):
        raise TypeError(f"@tool takes keywords only: write @tool(name={function!r})")
    if timeout is not None and not isinstance(timeout, timedelta):
        raise TypeError("a tool's timeout is a timedelta, such as timedelta(seconds=10)")

    def mark(function: Function) -> Function:
        declaration = Declaration(
            name=name or name_of(function),
            description=description,
            aliases=as_names(aliases),
            idempotent=idempotent,
            timeout=timeout,
            credentials=as_names(credentials),
            inner_state=inner_state,
        )
        # A bound method can't take a mark, and one function may stand behind two tools.
        is_markable = hasattr(function, "__dict__") and not isinstance(function, MethodType)
        if not is_markable or declaration_of(function):
            function = cast(Function, partial(function))
        setattr(function, MARK, declaration)
        return function

    return mark if function is None else mark(function)


def name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, partial) and not hasattr(function, "__name__"):
        return name_of(function.func)
    return getattr(function, "__name__", type(function).__name__)


def as_names(given: Sequence[str]) -> tuple[str, ...]:
    """A lone string is one name, and not a name for each letter."""
    return (given,) if isinstance(given, str) else tuple(given)


def declaration_of(candidate: object) -> Declaration | None:
    # Looking in __dict__ doesn't wake the lazy proxies that a module may hold.
    found = getattr(candidate, "__dict__", {}).get(MARK) if callable(candidate) else None
    return found if isinstance(found, Declaration) else None
