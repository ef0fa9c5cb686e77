import subprocess
import sys
from functools import partial, update_wrapper
from typing import Annotated, Literal

import pytest
from pydantic import Field

from toolq import Context, InvalidArguments, Settings, tool
from toolq.plugin.signature import Signature
from toolq.plugin.tool import declaration_of


class Account(Settings):
    api_key: str = ""


@tool(name="find")
def search(
    query: str,
    json: Annotated[bool, "Whether to be terse."],
    context: Context,
    account: Account | None = None,
    order: Literal["new", "old"] = "new",
    limit: int = Field(5, ge=1),
    since: str = None,  # noqa: RUF013
):
    """Look it up
    in the index.

    It takes a while.

    Args:
        query: What to look for.
    """
    return query


def test_a_tool_stays_an_ordinary_function():
    assert search("x", True, None) == "x"


def test_the_schema_comes_from_the_hints_and_the_docstring():
    signature = Signature(search)
    assert signature.description == "Look it up\nin the index.\n\nIt takes a while."
    assert signature.settings_type is Account
    assert signature.parameters() == {
        "type": "object",
        "additionalProperties": False,
        "required": ["query", "json"],
        "properties": {
            "query": {"type": "string", "description": "What to look for."},
            "json": {"type": "boolean", "description": "Whether to be terse."},
            "order": {"type": "string", "enum": ["new", "old"], "default": "new"},
            "limit": {"type": "integer", "minimum": 1, "default": 5},
            "since": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
        },
    }


def test_binding_fills_in_defaults_and_what_toolq_supplies():
    signature = Signature(search)
    bound = signature.read('{"query": "q", "json": true}')
    bound |= signature.supplied({Context: "the context", Account: "the settings"})
    supplied = {"context": "the context", "account": "the settings"}
    assert bound == {
        "query": "q",
        "json": True,
        "order": "new",
        "limit": 5,
        "since": None,
        **supplied,
    }
    with pytest.raises(InvalidArguments, match="json: is required"):
        Signature(search).read('{"query": "q"}')


@pytest.mark.parametrize("name", ["context", "inner_state", "excluded", "bound"])
def test_free_keywords_cannot_set_what_is_hidden(name):
    def anything(context: Context, inner_state, excluded=1, bound="", **rest): ...

    signature = Signature(partial(anything, bound="a key"), ["excluded"])
    assert signature.parameters()["properties"] == {}
    assert signature.read('{"other": 2}') == {"other": 2}
    with pytest.raises(InvalidArguments, match=name):
        signature.read(f'{{"{name}": 2}}')


def test_what_a_partial_has_bound_stays_hidden_under_any_wrapping():
    def send(host, key, text, urgent=False): ...

    inner = update_wrapper(partial(send, "a host", key="a key"), send)
    signature = Signature(partial(inner, urgent=True))
    assert list(signature.parameters()["properties"]) == ["text"]
    assert signature.unfilled == []


def deferred(text: str, database: Database | None = None) -> Rows: ...  # noqa: F821
def quoted(text: str, database: "Database" = None) -> "Rows": ...  # noqa: F821, UP037


@pytest.mark.parametrize("query", [deferred, quoted])
def test_only_a_hidden_parameter_may_have_a_hint_that_is_not_imported(query):
    assert list(Signature(query, ["database"]).parameters()["properties"]) == ["text"]
    with pytest.raises(NameError, match="Database"):
        Signature(query)


def test_a_type_alias_counts_as_what_it_names():
    type City = Annotated[str, "Its name."]
    type Login = Account

    def visit(city: City, login: Login, again: Login | None = None): ...

    signature = Signature(visit)
    assert signature.settings_type is Account
    assert signature.parameters()["properties"] == {
        "city": {"type": "string", "description": "Its name."}
    }


type MaybeContext = Context | None
type NotedContext = Annotated[Context, "Who asks."]
type Tree = list[Tree] | int


@pytest.mark.parametrize(
    "hint", [Annotated[Context | None, "x"], Annotated[MaybeContext, "x"], NotedContext | None]
)
def test_the_model_cannot_set_a_context_however_it_is_hinted(hint):
    def act(tree: Tree, context: hint = None): ...

    signature = Signature(act)
    assert list(signature.parameters()["properties"]) == ["tree"]
    assert signature.supplied({Context: "the true one"}) == {"context": "the true one"}


def test_one_function_may_stand_behind_two_tools():
    other = tool(name="seek")(search)
    assert (declaration_of(search).name, declaration_of(other).name) == ("find", "seek")
    assert Signature(other).parameters() == Signature(search).parameters()


def test_the_plugin_api_imports_nothing_heavy():
    heavy = "{'celery', 'redis', 'sqlalchemy', 'openai', 'yaml', 'docstring_parser', 'asyncio'}"
    script = f"import sys, toolq; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
