"""Requests in Chat Completions, for every compatible server."""

from collections.abc import Iterator

from orchestrator.chat_messages import REASONING_FIELDS, messages_of
from orchestrator.models import Json, Prompt
from orchestrator.models.chat_reader import ChatReader
from orchestrator.models.dialect import Dialect

_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class Chat(Dialect):
    path = "/chat/completions"
    reader = ChatReader
    takes_the_callers_opaque_fields = True

    def _fields(self, model: str, prompt: Prompt) -> Json:
        messages = messages_of(prompt.items, prompt.pictures)
        for message in messages:
            self._adapt(message)
        if not self._profile.user_after_tool:
            messages = list(_with_an_assistant_after_results(messages))
        streaming = (
            {"stream": True, "stream_options": {"include_usage": True}} if prompt.stream else {}
        )
        return {**prompt.parameters, "messages": messages, **streaming}

    def _tool(self, function: Json) -> Json:
        return {"type": "function", "function": function}

    def _adapt(self, message: Json) -> None:
        profile = self._profile
        if message["role"] == "developer" and not profile.developer_role:
            message["role"] = "system"
        if message["role"] != "assistant":
            return
        message.pop("annotations", None)  # Only a reply may have them.
        if message["content"] is None and "tool_calls" not in message:
            message["content"] = ""
        if profile.reasoning == "refused":
            for name in REASONING_FIELDS:
                message.pop(name, None)
        elif profile.reasoning == "demanded":
            message.setdefault("reasoning_content", "")
        if profile.signed_calls and "tool_calls" in message:
            message["tool_calls"][0].setdefault("extra_content", _UNSIGNED)


def _with_an_assistant_after_results(messages: list[Json]) -> Iterator[Json]:
    for before, message in zip([None, *messages], messages, strict=False):
        if before and (before["role"], message["role"]) == ("tool", "user"):
            yield {"role": "assistant", "content": "Done."}
        yield message
