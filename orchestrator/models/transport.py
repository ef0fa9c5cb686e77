"""The HTTP client under the `openai` package.

The one that comes with it is aiohttp inside httpx, which takes twice as long as aiohttp alone.
"""

import asyncio
from typing import Any, cast

import aiohttp
import httpx2
from httpx2._utils import URLPattern, get_environment_proxies

from toolq.offloading import offload
from toolq.sizes import MEDIUM_SIZE

CONNECT_SECONDS = 10
_KEEP_ALIVE_SECONDS = 30
_MAX_ERROR_SIZE = 256 << 10


class Transport(httpx2.AsyncClient):
    """For one server. It leaves redirects and compression to aiohttp, and keeps no cookies."""

    def __init__(self, server: httpx2.URL) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport())
        proxy, self._proxy_login = _proxy_for(server)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS, ssl=httpx2.create_ssl_context()
            ),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
            # Without TLS there is no tunnel, and the proxy reads the request itself.
            headers=self._proxy_login if server.scheme == "http" else None,
        )

    def build_request(self, method: str, url: httpx2.URL | str, **given: Any) -> httpx2.Request:
        """Without the headers that aiohttp adds, such as the host and the length."""
        body = httpx2.ByteStream(given.get("content") or b"")
        return httpx2.Request(
            method, url, params=given["params"], headers=given["headers"], stream=body
        )

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        """An error body is read here, up to a limit. A success is left to `reply_in`."""
        reply = await self._session.request(
            request.method,
            str(request.url),
            headers=request.headers.multi_items(),
            data=request.read() or None,
            proxy_headers=self._proxy_login,
        )
        if 200 <= reply.status < 300:
            unread, extensions = httpx2.AsyncByteStream(), {"reply": reply}
            return httpx2.Response(
                reply.status, request=request, stream=unread, extensions=extensions
            )
        headers = httpx2.Headers(reply.raw_headers)
        content = (await read_content(reply, _MAX_ERROR_SIZE))[:_MAX_ERROR_SIZE]
        headers.pop("content-encoding", None)
        return httpx2.Response(reply.status, request=request, headers=headers, content=content)

    async def aclose(self) -> None:
        await self._session.close()


async def read_content(reply: aiohttp.ClientResponse, max_size: int) -> bytes:
    """Read the decompressed body, and release the connection. Stops once it is over `max_size`."""
    chunks, size = [], 0
    async with reply:
        while size <= max_size and (chunk := await reply.content.readany()):
            chunks.append(chunk)
            size += len(chunk)
            if size >= MEDIUM_SIZE:  # Decompression may refill the buffer without any I/O.
                await asyncio.sleep(0)
    return await offload(size, b"".join, chunks)


def reply_in(response: httpx2.Response) -> aiohttp.ClientResponse:
    return cast(aiohttp.ClientResponse, response.extensions["reply"])


def _proxy_for(server: httpx2.URL) -> tuple[str | None, dict[str, str]]:
    """From the environment, which aiohttp would read on a thread for each request."""
    routes = {URLPattern(pattern): url for pattern, url in get_environment_proxies().items()}
    address = next((routes[each] for each in sorted(routes) if each.matches(server)), None)
    if not address:
        return None, {}
    # Errors quote the address, so its password goes apart.
    proxy = httpx2.Proxy(address)
    login = {"Proxy-Authorization": aiohttp.encode_basic_auth(*proxy.auth)} if proxy.auth else {}
    return str(proxy.url), login
