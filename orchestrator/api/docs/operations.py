"""What each route takes and gives. Paths and methods come from the routes themselves."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pydantic import BaseModel

from orchestrator import api
from orchestrator.api import chat_completions, files, limits, mcp, metrics, state, tools, usage
from orchestrator.api.chat_request import ChatRequest
from orchestrator.api.docs import replies
from orchestrator.api.docs.parameters import CALLER, CREDENTIAL, EVENTS, GROUP, STARTING_WORK, Json
from orchestrator.api.responses import conversations
from orchestrator.api.responses import routes as responses
from orchestrator.api.responses.pages import PageQuery
from orchestrator.api.responses.request import ResponseRequest

_EVENTS = "text/event-stream"


@dataclass(frozen=True)
class Operation:
    summary: str
    reply: Any = None
    """The type of a JSON reply."""
    _: KW_ONLY
    other_reply: str | None = None
    """The media type of a reply that isn't JSON."""
    body: Any = None
    example: Json | None = None
    query: type[BaseModel] | None = None
    headers: Sequence[Json] = ()
    needs_key: bool = True


SECTIONS: dict[str, dict[object, Operation]] = {
    "Responses": {
        responses.create_response: Operation(
            "Run the model with toolq's tools",
            replies.Response,
            other_reply=_EVENTS,
            body=ResponseRequest,
            example={"input": "/calculator 6 * 7"},
            headers=STARTING_WORK,
        ),
        responses.retrieve_response: Operation(
            "Read a response, or resume a background one's stream",
            replies.Response,
            other_reply=_EVENTS,
            query=responses.RetrieveQuery,
            headers=[GROUP],
        ),
        responses.cancel_response: Operation(
            "Cancel a response, and kill its tools", replies.Response, headers=[GROUP]
        ),
        responses.delete_response: Operation(
            "Delete a response's content, and keep its usage",
            replies.ObjectDeletion,
            headers=[GROUP],
        ),
        responses.list_input_items: Operation(
            "List a response's input", replies.ItemPage, query=PageQuery, headers=[GROUP]
        ),
    },
    "Conversations": {
        conversations.create_conversation: Operation(
            "Start a conversation",
            replies.Conversation,
            body=conversations.NewConversation,
            example={"metadata": {"ticket": "1042"}},
            headers=CALLER,
        ),
        conversations.retrieve_conversation: Operation(
            "Read a conversation", replies.Conversation, headers=[GROUP]
        ),
        conversations.update_conversation: Operation(
            "Replace a conversation's metadata",
            replies.Conversation,
            body=conversations.ConversationUpdate,
            example={"metadata": {"ticket": "1043"}},
            headers=CALLER,
        ),
        conversations.delete_conversation: Operation(
            "Delete a conversation and its items", replies.ObjectDeletion, headers=[GROUP]
        ),
        conversations.add_items: Operation(
            "Add items, without running the model",
            replies.ItemPage,
            body=conversations.NewItems,
            example={"items": [{"role": "user", "content": "I live in Oslo."}]},
            headers=CALLER,
        ),
        conversations.list_items: Operation(
            "List a conversation's items", replies.ItemPage, query=PageQuery, headers=[GROUP]
        ),
        conversations.retrieve_item: Operation("Read an item", replies.Item, headers=[GROUP]),
        conversations.delete_item: Operation(
            "Delete an item", replies.Conversation, headers=[GROUP]
        ),
    },
    "Chat Completions": {
        chat_completions.create_chat_completion: Operation(
            "Run the model with toolq's tools",
            replies.ChatCompletion,
            other_reply=_EVENTS,
            body=ChatRequest,
            example={"messages": [{"role": "user", "content": "/calculator 6 * 7"}]},
            headers=(*STARTING_WORK, EVENTS),
        ),
    },
    "Models": {
        api.list_models: Operation("List the models", replies.ModelList),
        api.retrieve_model: Operation("Read a model", replies.Model),
    },
    "Tools": {
        tools.list_tools: Operation(
            "List the tools that the caller may use", replies.ToolList, headers=CALLER
        ),
        tools.call_tool: Operation(
            "Call one tool, with no model",
            replies.ToolCall,
            body=tools.CallRequest,
            example={"arguments": {"expression": "6 * 7"}},
            headers=STARTING_WORK,
        ),
        files.read_file: Operation(
            "Download a file that a tool made", other_reply="*/*", headers=CALLER
        ),
        state.export_state: Operation(
            "Export tool state", replies.StatePage, query=state.StateQuery, headers=[GROUP]
        ),
        state.load_state: Operation(
            "Load tool state",
            replies.StatesLoaded,
            body=state.StateList,
            example={"data": [{"tool": "basket", "scope": "user", "owner": "ann", "state": {}}]},
            headers=[GROUP],
        ),
    },
    "MCP": {
        mcp.serve_mcp: Operation(
            "The tools, over MCP's streamable HTTP",
            Json,
            other_reply=_EVENTS,
            body=Json,
            example={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
            headers=(*CALLER, CREDENTIAL),
        ),
    },
    "Usage": {
        usage.read_usage: Operation(
            "Add up calls, tokens and cost",
            replies.UsageReport,
            query=usage.UsageQuery,
            headers=[GROUP],
        ),
        usage.erase_content: Operation(
            "Erase one user's content, and keep their usage",
            replies.Erasure,
            query=usage.Erasure,
            headers=[GROUP],
        ),
    },
    "Limits, for admin keys": {
        limits.list_limits: Operation("List the overrides", replies.LimitList),
        limits.set_limit: Operation(
            "Set a quota or a block",
            replies.ChangedLimit,
            body=limits.Change,
            example={"user": "ann", "tool": "calculator", "quota": 100},
        ),
        limits.clear_limit: Operation("Remove an override", replies.Deletion, query=limits.Target),
    },
    "Health": {
        metrics.read_metrics: Operation(
            "Read the cluster's metrics, with an admin key", other_reply="text/plain"
        ),
        api.health: Operation("Tell that the process lives", replies.Health, needs_key=False),
        api.readiness: Operation("Tell whether it can take work", replies.Health, needs_key=False),
    },
}
"""By their titles. Each has its operations by the functions that serve them."""
