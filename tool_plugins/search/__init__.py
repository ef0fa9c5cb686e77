"""The `search` tool."""

from datetime import timedelta
from typing import Any

from toolq import Context, InvalidArguments, tool

from .baidu import Baidu
from .brave import Brave
from .engine import Engine, one_line
from .searxng import SearXng
from .serpapi import SerpApi
from .settings import SearchSettings
from .tavily import Tavily

_LONGEST_QUERY = 400
_ENGINES: dict[str, type[Engine]] = {
    "baidu": Baidu,
    "brave": Brave,
    "searxng": SearXng,
    "serpapi": SerpApi,
    "tavily": Tavily,
}


@tool(aliases=["Search", "搜索"], idempotent=True, timeout=timedelta(seconds=20))
async def search(query: str, settings: SearchSettings, context: Context) -> dict[str, Any]:
    """Searches the web. Gives the title, the URL and an excerpt of each page, best first.

    Args:
        query: A few keywords or a short question.
    """
    query = one_line(query)
    if not 0 < len(query) <= _LONGEST_QUERY:
        raise InvalidArguments(f"Write a query of 1 to {_LONGEST_QUERY} characters.")
    async with _ENGINES[settings.service](settings.for_service(), context.deadline) as engine:
        hits = await engine.search(query)
    results = [hit.model_dump() for hit in hits[: settings.max_results]]
    note = {} if results else {"note": "Nothing was found. Other words may find more."}
    return {"query": query, "results": results, **note}
