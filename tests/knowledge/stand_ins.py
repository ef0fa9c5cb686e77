"""Loopback servers in the place of OpenAI's embeddings and of vector stores."""

import json
import re
import threading
import zlib
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


class Refusal(Exception):
    """Its arguments are the status and the body."""


class StandIn(ThreadingHTTPServer):
    """Subclasses have `answer(path, headers, body)`."""

    more_headers = {}

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}"
        try:
            status, reply = 200, self.server.answer(self.path, self.headers, json.loads(raw))
        except Refusal as refusal:
            status, reply = refusal.args
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        for name, value in self.server.more_headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class Embeddings(StandIn):
    """A text's vector is the sum of its words', so texts are as close as their words overlap."""

    key = "sk-stand-in-embeddings"
    models = {"text-embedding-3-small": 384, "text-embedding-3-large": 3072}
    poison = "unembeddable"

    def answer(self, path, headers, body):
        texts, sent = body["input"], headers["Authorization"]
        if path != "/v1/embeddings":
            return {"welcome": True}
        if sent != f"Bearer {self.key}":
            raise self._refusal(401, "invalid_api_key", f"Incorrect API key: {sent}")
        if body["model"] == "spent":
            raise self._refusal(429, "insufficient_quota", "You exceeded your quota.")
        if body["model"] == "busy":
            raise self._refusal(429, "rate_limit_exceeded", "Slow down.")
        if not (size := self.models.get(body["model"])):
            raise self._refusal(404, "model_not_found", f"No such model for {sent}.")
        if len(texts) > 2048 or not all(texts) or self.poison in "".join(texts):
            raise self._refusal(400, None, "The input is invalid.")
        data = [{"index": n, "embedding": vector_of(text, size)} for n, text in enumerate(texts)]
        usage = {"prompt_tokens": sum(len(text.split()) for text in texts)}
        return {"data": data[::-1], "usage": usage}  # Only `index` says which is which.

    def _refusal(self, status, code, message):
        return Refusal(status, {"error": {"code": code, "message": message}})


def vector_of(text, size):
    total = sum(_direction(word, size) for word in set(re.findall(r"\w+", text.lower())) or {""})
    return (total / np.linalg.norm(total)).round(5).tolist()


@cache
def _direction(word, size):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(size)


class BusyQdrant(StandIn):
    more_headers = {"Retry-After": "1"}

    def answer(self, path, headers, body):
        raise Refusal(429, {"status": {"error": "Rate limiting exceeded"}, "time": 0})


class PineconeIndex(StandIn):
    """A vector index, or a document index if it has a `field`."""

    key = "pcsk-stand-in-index"
    is_spent = False

    def __init__(self, *, field=None, dimensions=384, metric="cosine"):
        super().__init__()
        self._field, self._dimensions, self._metric = field, dimensions, metric
        self.namespaces = {}

    def answer(self, path, headers, body):
        if headers["Api-Key"] != self.key:
            raise Refusal(401, {"code": 16, "message": f"Invalid API key {headers['Api-Key']}"})
        if self.is_spent:
            error = {"code": "RESOURCE_EXHAUSTED", "reason": "MONTHLY_LIMIT_EXCEEDED"}
            raise Refusal(429, {"error": {"message": "The limit is reached.", **error}})
        _require(headers["X-Pinecone-Api-Version"], "no API version")
        _require(int(headers["Content-Length"]) <= 2_000_000, "the request is over 2 MB")
        match path.split("/")[1:], self._field:
            case ["describe_index_stats"], _:
                return {"dimension": self._dimensions, "metric": self._metric, "namespaces": {}}
            case ["vectors", "upsert"], None:
                records = {record["id"]: record["values"] for record in body["vectors"]}
                return {"upsertedCount": self._upsert(body["namespace"], records)}
            case ["query"], None:
                found = self._nearest(body["namespace"], body["vector"], body["topK"])
                return {"matches": [{"id": name, "score": score} for score, name in found]}
            case ["vectors", "delete"], None:
                return self._delete(body["namespace"], body["ids"])
            case ["namespaces", namespace, "documents", "upsert"], str(field):
                records = {record["_id"]: record.get(field, []) for record in body["documents"]}
                return {"upserted_count": self._upsert(namespace, records)}
            case ["namespaces", namespace, "documents", "search"], str(field):
                [clause] = body["score_by"]
                _require((clause["type"], clause["field"]) == ("dense_vector", field), "no field")
                found = self._nearest(namespace, clause["values"], body["top_k"])
                matches = [{"_id": name, "_score": score} for score, name in found]
                return {"matches": matches, "namespace": namespace, "usage": {"read_units": 1}}
            case ["namespaces", namespace, "documents", "delete"], str():
                return self._delete(namespace, body["ids"])
        raise Refusal(400, {"code": 3, "message": "This kind of index has no such operation."})

    def _upsert(self, namespace, records):
        _require(len(records) <= 1000, "too many records")
        for name, vector in records.items():
            _require(name.isascii() and 1 <= len(name) <= 512, "a bad id")
            _require(len(vector) == self._dimensions and any(vector), "a bad vector")
        self.namespaces.setdefault(namespace, {}).update(records)
        return len(records)

    def _nearest(self, namespace, vector, limit):
        _require(len(vector) == self._dimensions and 1 <= limit <= 10_000, "a bad query")
        records = self.namespaces.get(namespace, {})
        scored = [(float(np.dot(vector, other)), name) for name, other in records.items()]
        return sorted(scored, reverse=True)[:limit]

    def _delete(self, namespace, ids):
        _require(1 <= len(ids) <= 1000, "too many ids")
        if namespace not in self.namespaces:
            raise Refusal(404, {"code": 5, "message": "Namespace not found"})
        for name in ids:
            self.namespaces[namespace].pop(name, None)
        return {}


def _require(condition, message):
    if not condition:
        raise Refusal(400, {"code": 3, "message": message})
