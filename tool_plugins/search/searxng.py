"""A SearXNG instance, with all of its engines or with one."""

import re

from tool_plugins._providers.failures import BadSetup, Fault, Kind
from tool_plugins._providers.reply import Reply

from .engine import Engine, Hit, hits_at

_SAFETY = {"off": 0, "moderate": 1, "strict": 2}
# Such a word would choose another engine, a language or a timeout, or cause a redirect.
_COMMAND = re.compile(r"(?<!\S)[!:<]\S*")


class SearXng(Engine):
    name = "SearXNG"
    error_path = "error"

    def diagnose(self, reply: Reply) -> Kind | None:
        return BadSetup if reply.status == 403 else super().diagnose(reply)

    def explain(self, reply: Reply) -> str:
        if reply.status == 403:
            return "add json to search.formats in the instance's settings.yml"
        return super().explain(reply)

    async def search(self, query: str) -> list[Hit]:
        engine = self.settings.provider if self.settings.via else None
        params: dict[str, str | int] = {
            "q": _COMMAND.sub(r'"\g<0>"', query),
            "format": "json",
            "safesearch": _SAFETY[self.settings.safe_search],
        }
        if engine:
            params["engines"] = engine
        reply = await self.request("GET", "/search", params=params)
        reply.read(list[object], "results")  # It always has these, so another server is noticed.
        hits = reply.read(list[Hit], hits_at("results"))
        failed = reply.read(list[list[str]], "unresponsive_engines || `[]`")
        if failed and not hits:
            raise Fault(self.name, ", ".join(": ".join(failure) for failure in failed))
        # An instance that lacks the engine asks its usual ones, and doesn't say so.
        asked = reply.read(list[str], "results[].engines[] || `[]`")
        if engine and asked and engine not in asked:
            raise BadSetup(self.name, f"the instance doesn't offer the engine {engine}")
        return hits
