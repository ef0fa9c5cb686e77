"""A running toolq, as its users reach it: over HTTP and with SQL."""

import asyncio
import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import asyncpg
import httpx2
import openai

KEY = "test-0123456789abcdef0123456789abcdef"
_threads = ThreadPoolExecutor(256)


def in_background(function, *arguments, **keywords):
    return _threads.submit(function, *arguments, **keywords)


def sql(url, query, *arguments):
    async def fetch():
        connection = await asyncpg.connect(url)
        try:
            return [dict(row) for row in await connection.fetch(query, *arguments)]
        finally:
            await connection.close()

    return in_background(asyncio.run, fetch()).result()


def error_of(result):
    """The error in a tool result, as the model reads it."""
    return json.loads(result)["error"]


class Api:
    def __init__(self, port, database, key=KEY):
        self.url = f"http://127.0.0.1:{port}"
        self.database = database
        self.openai = openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0)
        self.http = httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=90,
            trust_env=False,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        )

    def is_ready(self):
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx2.TransportError:
            return False

    def chat(self, script, **options):
        options = {"model": "scripted", "messages": script.messages, **options}
        return self.openai.chat.completions.create(**options)

    def post_call(self, tool, arguments=None, **options):
        body = {"arguments": arguments or {}}
        return self.http.post(f"/v1/tools/{tool}/calls", json=body, **options)

    def call(self, tool, /, **arguments):
        return self.post_call(tool, arguments).json()

    def result(self, tool, /, **arguments):
        reply = self.call(tool, **arguments)
        assert "error" not in reply, reply
        return reply["result"]

    @contextmanager
    def leaving(self, path, body, headers=None):
        """Sends a request, and hangs up at the end of the block."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"))
        with closing(connection):
            connection.request(
                "POST",
                path,
                json.dumps(body),
                {"Authorization": self.http.headers["Authorization"], **(headers or {})},
            )
            yield

    def tools(self):
        return {tool["name"]: tool for tool in self.http.get("/v1/tools").json()["data"]}

    def sql(self, query, *arguments):
        return sql(self.database, query, *arguments)
