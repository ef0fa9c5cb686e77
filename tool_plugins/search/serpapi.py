"""SerpApi, which asks Google, Bing or Baidu."""

from tool_plugins._providers.failures import Fault, Kind, QuotaSpent
from tool_plugins._providers.reply import Reply

from .engine import Engine, Hit, hits_at


class SerpApi(Engine):
    name = "SerpApi"
    address = "https://serpapi.com"
    error_path = "error"

    def diagnose(self, reply: Reply) -> Kind | None:
        if reply.status == 429 and "run out" in reply.text("error"):
            return QuotaSpent
        # A search that found nothing has an `error` too, so only its status tells.
        has_succeeded = reply.text("search_metadata.status") == "Success"
        return super().diagnose(reply) or (None if has_succeeded else Fault)

    async def search(self, query: str) -> list[Hit]:
        engine, safety = self.settings.provider, self.settings.safe_search
        options: dict[str, dict[str, str | int]] = {
            "google": {"safe": "off" if safety == "off" else "active"},
            "bing": {"safeSearch": safety},
            "baidu": {"rn": self.settings.max_results},
        }
        params = {"engine": engine, "q": query, "api_key": self.key, **options[engine]}
        reply = await self.request("GET", "/search.json", params=params)
        return reply.read(list[Hit], hits_at("organic_results", url="link", snippet="snippet"))
