"""Token counts without the model's tokenizer: an estimate, and an upper bound."""

import math
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from orchestrator.catalog import Tool
from orchestrator.models import Prompt
from toolq.records.codec import encode
from toolq.records.items import Call, Item, Message, Reasoning
from toolq.records.results import Result

_BYTES_PER_TOKEN = 4
_ITEM_OVERHEAD_BYTES = 16
"""For the role and the delimiters that a chat template adds."""
_MAX_PREAMBLE_TOKENS = 1000
"""For the instructions that a server puts before the prompt."""
_ESTIMATED_ATTACHMENT_TOKENS, _MAX_ATTACHMENT_TOKENS = 1000, 50_000


class ContentSize(Struct):
    text_bytes: int = 0
    """In UTF-8."""
    attachment_count: int = 0
    """Images, audio and files, whose token count doesn't follow from their size."""

    @property
    def estimated_tokens(self) -> int:
        attachment_tokens = self.attachment_count * _ESTIMATED_ATTACHMENT_TOKENS
        return math.ceil(self.text_bytes / _BYTES_PER_TOKEN) + attachment_tokens

    @property
    def max_tokens(self) -> int:
        """An upper bound for a prompt, since a token of text has at least one byte."""
        attachment_tokens = self.attachment_count * _MAX_ATTACHMENT_TOKENS
        return _MAX_PREAMBLE_TOKENS + self.text_bytes + attachment_tokens


def measure_prompt(prompt: Prompt) -> ContentSize:
    size = measure_items(prompt.items)
    size.text_bytes += _count_tool_bytes(prompt.tools)
    size.text_bytes += len(encode([prompt.functions, prompt.parameters.get("response_format")]))
    size.attachment_count += len(prompt.pictures)
    return size


def measure_items(items: Iterable[Item]) -> ContentSize:
    text_bytes = attachment_count = 0
    for item in items:
        text_bytes += _ITEM_OVERHEAD_BYTES
        if isinstance(item, Call):
            text_bytes += count_bytes(item.name) + count_bytes(item.arguments)
        elif isinstance(item, Reasoning):
            text_bytes += len(encode(item.fields))
        elif isinstance(item, Message | Result) and isinstance(item.content, str):
            text_bytes += count_bytes(item.content)
        elif isinstance(item, Message) and isinstance(item.content, list):
            texts = [str(part["text"]) for part in item.content if "text" in part]
            text_bytes += sum(map(count_bytes, texts))
            attachment_count += len(item.content) - len(texts)
    return ContentSize(text_bytes, attachment_count)


def count_bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


@lru_cache(maxsize=64)
def _count_tool_bytes(tools: tuple[Tool, ...]) -> int:
    return sum(len(encode(tool.function)) for tool in tools)
