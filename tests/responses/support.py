"""Short ways to say what these tests keep saying."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai.types.responses import Response

from tests.support.waiting import eventually
from toolq.testing import Raw

WEBHOOK_SECRET = "whsec_" + "c2VjcmV0" * 4
LOOKUP = {
    "type": "function",
    "name": "lookup",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
    "strict": False,
}


def respond(api, script, **options):
    return checked(api.openai.responses.create(**{"input": script.question, **options}))


def checked(response):
    """The SDK builds its objects without validating them."""
    if isinstance(response, Response):
        Response.model_validate(response.to_dict())
    return response


def finished(api, response):
    def look():
        found = checked(api.openai.responses.retrieve(response.id))
        return found.status not in ("queued", "in_progress") and found

    return eventually(look)


def kinds(items):
    return [item.type for item in items]


def run_of(response):
    return response.id.removeprefix("resp_")


def seen_by_the_model(script):
    """Its newest request's messages, in brief."""
    return [
        (message["role"], [call["function"]["name"] for call in message["tool_calls"]])
        if message.get("tool_calls")
        else (message["role"], message["content"])
        for message in script.requests[-1]["messages"]
    ]


def half_a_reply(text):
    return Raw([{"choices": [{"index": 0, "delta": {"content": text}}]}], stalls=True)


def tables_that_hold(api, text):
    tables = api.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    search = "SELECT 1 FROM {} AS line WHERE line::text LIKE $1 OR line::text LIKE $2 LIMIT 1"
    patterns = f"%{text}%", f"%{text.encode().hex()}%"
    names = [table["tablename"] for table in tables]
    return [name for name in names if api.sql(search.format(name), *patterns)]


class Inbox(ThreadingHTTPServer):
    """Takes webhooks. It answers with the statuses in `refusals` first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Delivery)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.deliveries, self.refusals = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def about(self, response):
        return [
            each for each in self.deliveries if json.loads(each[0])["data"]["id"] == response.id
        ]


class _Delivery(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.deliveries.append((body, dict(self.headers)))
        self.send_response(self.server.refusals.pop(0) if self.server.refusals else 204)
        self.end_headers()

    def log_message(self, *_):
        pass
