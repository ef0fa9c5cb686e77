"""The `openai` package's client, and all that toolq knows of that package's internals."""

from functools import cache
from typing import cast

import aiohttp
import httpx2
import openai
from openai._models import FinalRequestOptions

from orchestrator.models.transport import Transport, reply_in
from toolq.config.model import OPENAI_URL

_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")
_TELEMETRY_HEADERS = tuple(
    f"X-Stainless-{name}"
    for name in ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")
)


class Client(openai.AsyncOpenAI):
    """Has the package work out a path's address and headers once, since only the body varies."""

    def __init__(self, url: str, key: str | None) -> None:
        root = httpx2.URL(url)
        # The package would send the account's to any server.
        omitted = _TELEMETRY_HEADERS + (() if url == OPENAI_URL else _ACCOUNT_HEADERS)
        super().__init__(
            base_url=root.copy_with(query=None),
            default_query=dict(root.params),
            default_headers=cast(dict[str, str], dict.fromkeys(omitted, openai.omit)),
            api_key=key or "none",
            max_retries=0,
            timeout=None,
            http_client=Transport(root),
        )
        self._heads: dict[tuple[str, str], httpx2.Request] = {}

    async def reply_to(self, path: str, body: bytes | None = None) -> aiohttp.ClientResponse:
        """A GET, or a POST of the body. Raises APIStatusError unless the status is a 2xx."""
        options = _options("post" if body else "get", path).model_copy(update={"content": body})
        return reply_in(await self.request(httpx2.Response, options))

    def _build_request(
        self, options: FinalRequestOptions, *, retries_taken: int = 0
    ) -> httpx2.Request:
        route = options.method, options.url
        if not (head := self._heads.get(route)):
            head = self._heads[route] = super()._build_request(_options(*route))
        body = httpx2.ByteStream(cast(bytes, options.content or b""))
        return httpx2.Request(head.method, head.url, headers=head.headers, stream=body)


@cache
def _options(method: str, path: str) -> FinalRequestOptions:
    return FinalRequestOptions.construct(
        method=method, url=path, idempotency_key="", security={"bearer_auth": True}
    )
