"""Talks to a running toolq, for the commands that people type."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from toolq.errors import ToolqError
from toolq_cli.site import Site, variable


class Client:
    def __init__(self, site: Site) -> None:
        """For the server at TOOLQ_URL, or else for the stack in the data folder."""
        if url := variable("TOOLQ_URL"):
            key = site.admin_key
        elif stack := site.data.running_stack():
            url, key = stack.api, stack.key
        else:
            raise ToolqError(
                f"no stack is running on {site.data.path}: start `toolq up`, "
                "or set TOOLQ_URL and TOOLQ_API_KEY"
            )
        self._http = httpx2.Client(
            base_url=url.rstrip("/").removesuffix("/v1"),
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx2.Timeout(None, connect=5),
            trust_env=bool(variable("TOOLQ_URL")),  # No proxy can reach our loopback.
        )

    def json(self, method: str, path: str, **options: Any) -> Any:
        with self._reply(method, path, **options) as reply:
            return json.loads(reply.read())

    def events(self, path: str, **options: Any) -> Iterator[Any]:
        with self._reply("POST", path, **options) as reply:
            # Not iter_lines, which also breaks at U+2028 inside a JSON string.
            pending = b""
            for data in reply.iter_bytes():
                *lines, pending = (pending + data).split(b"\n")
                for line in lines:
                    if line == b"data: [DONE]":
                        return
                    if line.startswith(b"data: "):
                        event = json.loads(line.removeprefix(b"data: "))
                        if error := event.get("error"):
                            raise ToolqError(error["message"])
                        yield event
        raise ToolqError("the reply broke off before its end")

    @contextmanager
    def _reply(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        try:
            with self._http.stream(method, path, **options) as reply:
                if not reply.is_success:
                    raise ToolqError(_message_of(reply))
                yield reply
        except httpx2.TransportError as error:
            raise ToolqError(f"no answer from toolq at {self._http.base_url}: {error}") from None


def _message_of(reply: httpx2.Response) -> str:
    try:
        return str(json.loads(reply.read())["error"]["message"])
    except ValueError, LookupError, TypeError:
        return f"{reply.url} answered HTTP {reply.status_code}, and not as toolq would"
