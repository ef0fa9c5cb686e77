"""Input that no SDK would think of sending."""

import json

import pytest

from orchestrator.api.request_body import DEEPEST_BODY
from toolq.testing import Turn


def nested_to(depth, question):
    """A request whose deepest part is in a function's schema, four levels down."""
    lists = depth - 4
    schema = {"examples": json.loads("[" * lists + "]" * lists)}
    return {"input": question, "tools": [{"type": "function", "name": "f", "parameters": schema}]}


def test_the_deepest_body_can_be_read_back(site, model):
    body = nested_to(DEEPEST_BODY, model.script(Turn("Hello.")).question)

    created = site.http.post("/v1/responses", json=body).json()
    stored = site.http.get(f"/v1/responses/{created['id']}").json()

    assert stored["tools"][0]["parameters"] == body["tools"][0]["parameters"]


@pytest.mark.parametrize("depth", [DEEPEST_BODY + 1, 201])
def test_a_deeper_body_is_refused(site, depth):
    reply = site.http.post("/v1/responses", json=nested_to(depth, "Hello"))

    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "body_too_deep")
