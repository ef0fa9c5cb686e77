"""Spans, sent over OTLP/HTTP. This is imported only if an endpoint is set."""

import asyncio
import logging
import os
import re
import threading
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from opentelemetry.util.re import parse_env_headers

from toolq.records.processes import Process

_SECONDS_TO_FLUSH = 1
_W3C = TraceContextTextMapPropagator()
_HEADER_VALUE = re.compile(r"[ -~]*")


class Span:
    def __init__(self, span: trace.Span) -> None:
        self._span = span
        carrier: dict[str, str] = {}
        _W3C.inject(carrier, trace.set_span_in_context(span))
        self.traceparent = carrier.get("traceparent")
        """What its children name as their parent, in any process."""

    def end(self, error: str | None, attributes: Mapping[str, Any] | None = None) -> None:
        """`error` is a code. No exception is recorded, since its text may quote content."""
        self._span.set_attributes(_known({**(attributes or {}), "error.type": error}))
        if error:
            self._span.set_status(trace.StatusCode.ERROR)
        self._span.end()


class Tracer:
    def __init__(self, process: Process) -> None:
        """Raises ValueError if an OTEL_* variable is wrong."""
        # It would log a malformed header, key and all.
        logging.getLogger(parse_env_headers.__module__).disabled = True
        # One line for a batch that is lost, and none for each try.
        logging.getLogger("opentelemetry.exporter").setLevel(logging.ERROR)
        _check_the_exporters_settings()
        self._provider = TracerProvider(resource=_resource_of(process), shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("toolq", version("toolq"))

    def start(
        self,
        operation: str,
        subject: str | None,
        parent: str | None,
        attributes: Mapping[str, Any],
        *,
        since: float | None = None,
        is_remote: bool = False,
    ) -> Span:
        """`parent` is a `traceparent`. With none, or one that is malformed, a new trace begins."""
        span = self._tracer.start_span(
            f"{operation} {subject}" if subject else operation,
            _W3C.extract({"traceparent": parent[:512]} if parent else {}),
            trace.SpanKind.CLIENT if is_remote else trace.SpanKind.INTERNAL,
            _known({"gen_ai.operation.name": operation, **attributes}),
            start_time=None if since is None else int(since * 1e9),
        )
        return Span(span)

    async def close(self) -> None:
        """The SDK would wait 30 s for a collector that doesn't answer."""
        flush = threading.Thread(target=self._provider.shutdown, daemon=True)
        flush.start()
        await asyncio.to_thread(flush.join, _SECONDS_TO_FLUSH)


def _known(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _resource_of(process: Process) -> Resource:
    ours = {
        "service.name": "toolq-worker" if process.pool else "toolq-orchestrator",
        "service.version": version("toolq"),
        "service.instance.id": process.name,
    }
    return Resource.create(ours).merge(OTELResourceDetector().detect())


def _check_the_exporters_settings() -> None:
    """The messages quote no value, since any may hold a key."""
    name, endpoint = _setting("ENDPOINT")
    if (url := urlsplit(endpoint)).scheme not in ("http", "https") or not url.hostname:
        raise ValueError(f"{name} must look like http://HOST:4318")
    name, protocol = _setting("PROTOCOL")
    if protocol not in ("", "http/protobuf"):
        raise ValueError(f"{name} must be http/protobuf")
    name, headers = _setting("HEADERS")
    for header in filter(str.strip, headers.split(",")):
        values = parse_env_headers(header, liberal=True).values()
        if not values or not all(map(_HEADER_VALUE.fullmatch, values)):
            raise ValueError(f"{name} must look like name=value,name=value")


def _setting(word: str) -> tuple[str, str]:
    """The name and the value of the variable that counts."""
    own, common = f"OTEL_EXPORTER_OTLP_TRACES_{word}", f"OTEL_EXPORTER_OTLP_{word}"
    name = own if os.environ.get(own) else common
    return name, os.environ.get(name, "").strip()
