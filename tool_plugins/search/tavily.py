"""Tavily."""

from typing import Any

from tool_plugins._providers.failures import Kind, QuotaSpent
from tool_plugins._providers.reply import Reply

from .engine import Engine, Hit, hits_at

_OVER_THE_PLAN = (432, 433)


class Tavily(Engine):
    name = "Tavily"
    address = "https://api.tavily.com"
    error_path = "detail.error"

    def credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    def diagnose(self, reply: Reply) -> Kind | None:
        return QuotaSpent if reply.status in _OVER_THE_PLAN else super().diagnose(reply)

    async def search(self, query: str) -> list[Hit]:
        body: dict[str, Any] = {
            "query": query,
            "max_results": self.settings.max_results,
            "search_depth": "basic",  # Left to itself, it may choose one that costs twice as much.
        }
        if self.settings.safe_search == "strict":  # Not every plan takes the parameter.
            body["safe_search"] = True
        reply = await self.request("POST", "/search", json=body)
        return reply.read(list[Hit], hits_at("results"))
