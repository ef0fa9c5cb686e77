"""What every search provider does."""

import re
from abc import ABC, abstractmethod
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from tool_plugins._providers.provider import Provider

from .settings import SearchSettings

_LONGEST_TEXT = 600
# A provider that cuts a snippet may leave half of a surrogate pair.
_BLANKS_AND_DEBRIS = re.compile(r"[\s\x00-\x1f\x7f\ud800-\udfff]+")


def one_line(text: str) -> str:
    return _BLANKS_AND_DEBRIS.sub(" ", text).strip()


def _excerpt(given: object) -> str:
    text = one_line(str(given or ""))
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


class Hit(BaseModel):
    title: Annotated[str, BeforeValidator(_excerpt)]
    url: str
    snippet: Annotated[str, BeforeValidator(_excerpt)]


def hits_at(path: str, *, url: str = "url", snippet: str = "content") -> str:
    """The JMESPath of a reply's hits. Most providers leave out a list that would be empty."""
    return f"{path}[?{url}].{{title: title, url: {url}, snippet: {snippet}}} || `[]`"


class Engine(Provider[SearchSettings], ABC):
    @abstractmethod
    async def search(self, query: str) -> list[Hit]:
        """Best first. There may be more than `MaxResults`."""
