"""Starts a background response, and waits for toolq's webhook to say that it has ended."""

import os
from http.server import BaseHTTPRequestHandler, HTTPServer

from openai import InvalidWebhookSignatureError, OpenAI

client = OpenAI(base_url=os.environ["TOOLQ_URL"], api_key=os.environ["TOOLQ_KEY"])

# An event can come more than once. Its id, or its response's, tells a repeat.
ended = set()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            event = client.webhooks.unwrap(body, self.headers, secret=os.environ["WEBHOOK_SECRET"])
        except InvalidWebhookSignatureError, ValueError:
            self.send_error(400)
            return
        ended.add(event.data.id)
        self.send_response(204)
        self.end_headers()


with HTTPServer(("127.0.0.1", int(os.environ["WEBHOOK_PORT"])), Receiver) as server:
    response = client.responses.create(input="How many teapots do we have?", background=True)
    while response.id not in ended:
        server.handle_request()
print(client.responses.retrieve(response.id).output_text)
