"""Baidu's web search, on its Qianfan platform."""

from tool_plugins._providers.failures import BadKey, Fault, Kind, QuotaSpent, Throttled
from tool_plugins._providers.reply import Reply
from toolq import InvalidArguments

from .engine import Engine, Hit, hits_at

_WIDEST_QUERY = 72  # Baidu would cut a wider one, and not say so.
_KIND_OF_PREFIX: dict[str, Kind] = {
    "216003": BadKey,
    "QUOTA_": QuotaSpent,
    "BILLING_": QuotaSpent,
    "RATE_LIMIT_": Throttled,
}


class Baidu(Engine):
    name = "Baidu"
    address = "https://qianfan.baidubce.com"
    error_path = "message"

    def credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    def diagnose(self, reply: Reply) -> Kind | None:
        code = reply.text("code")
        known = (kind for prefix, kind in _KIND_OF_PREFIX.items() if code.startswith(prefix))
        return next(known, super().diagnose(reply)) or (None if code in ("", "0") else Fault)

    async def search(self, query: str) -> list[Hit]:
        if sum(1 if character.isascii() else 2 for character in query) > _WIDEST_QUERY:
            raise InvalidArguments(
                f"Shorten the query to {_WIDEST_QUERY} characters. A Chinese one counts as two."
            )
        body = {
            "messages": [{"role": "user", "content": query}],
            "search_source": "baidu_search_v2",
            "resource_type_filter": [{"type": "web", "top_k": self.settings.max_results}],
            "safe_search": self.settings.safe_search == "strict",
        }
        reply = await self.request("POST", "/v2/ai_search/web_search", json=body)
        return reply.read(list[Hit], hits_at("references"))
