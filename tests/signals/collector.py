"""An OTLP/HTTP collector on loopback."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2

from tests.support.waiting import eventually

KEY = "the-collectors-key"


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    service: str
    attributes: dict
    has_failed: bool
    start: int
    end: int

    def __getitem__(self, attribute):
        return self.attributes.get(attribute)


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.spans, self.bodies, self.keys = [], [], set()
        self.answers, self.is_holding_a_request = threading.Event(), False
        self.answers.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answers.set()
        self.shutdown()
        self.server_close()

    def trace(self, id, *, spans):
        """Its spans by their start, once there are this many."""

        def found():
            return [span for span in self.spans if span.trace == id]

        eventually(lambda: len(found()) >= spans)
        return sorted(found(), key=lambda span: span.start)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        collector, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        assert self.path == "/v1/traces"
        collector.is_holding_a_request |= not collector.answers.is_set()
        collector.answers.wait()
        collector.keys.add(self.headers["X-Collector-Key"])
        collector.bodies.append(body)
        collector.spans += _spans_in(ExportTraceServiceRequest.FromString(body))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def _spans_in(request):
    return [
        Span(
            name=span.name,
            trace=span.trace_id.hex(),
            id=span.span_id.hex(),
            parent=span.parent_span_id.hex(),
            service=_plain(source.resource.attributes)["service.name"],
            attributes=_plain(span.attributes),
            has_failed=span.status.code == trace_pb2.Status.STATUS_CODE_ERROR,
            start=span.start_time_unix_nano,
            end=span.end_time_unix_nano,
        )
        for source in request.resource_spans
        for scope in source.scope_spans
        for span in scope.spans
    ]


def _plain(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}
