"""Brave Search."""

from html import unescape

from tool_plugins._providers.failures import BadKey, BadSetup, Kind, QuotaSpent
from tool_plugins._providers.reply import Reply
from toolq import InvalidArguments

from .engine import Engine, Hit, hits_at

_MOST_WORDS = 50
_KIND_OF_CODE: dict[str, Kind] = {
    "SUBSCRIPTION_TOKEN_INVALID": BadKey,
    "OPTION_NOT_IN_PLAN": BadSetup,
    "QUOTA_LIMITED": QuotaSpent,
    "USAGE_LIMIT_EXCEEDED": QuotaSpent,
}


class Brave(Engine):
    name = "Brave Search"
    address = "https://api.search.brave.com"
    error_path = "error.detail"

    def credentials(self) -> dict[str, str]:
        return {"X-Subscription-Token": self.key}

    def diagnose(self, reply: Reply) -> Kind | None:
        return _KIND_OF_CODE.get(reply.text("error.code")) or super().diagnose(reply)

    async def search(self, query: str) -> list[Hit]:
        if len(query.split()) > _MOST_WORDS:
            raise InvalidArguments(f"Shorten the query to {_MOST_WORDS} words.")
        params = {
            "q": query,
            "count": self.settings.max_results,
            "safesearch": self.settings.safe_search,
            "result_filter": "web",
            "text_decorations": False,
        }
        reply = await self.request("GET", "/res/v1/web/search", params=params)
        return [
            Hit(title=unescape(hit.title), url=hit.url, snippet=unescape(hit.snippet))
            for hit in reply.read(list[Hit], hits_at("web.results", snippet="description"))
        ]
