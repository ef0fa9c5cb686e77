"""`/openapi.json` and `/docs`."""

import inspect
import re
from urllib.parse import urljoin

import httpx2
import jsonschema_rs
import pytest
from pydantic import TypeAdapter

from orchestrator.api import console, create_app, docs, mcp
from orchestrator.api.docs.operations import SECTIONS
from tests.clients.shop import NOT_SOLD, PRICE, REFUND, STOCK
from toolq.testing import Turn

JSON = "application/json"
OPERATIONS = {route: each for section in SECTIONS.values() for route, each in section.items()}


@pytest.fixture(scope="module")
def browser(site):
    """It has no key."""
    with httpx2.Client(base_url=site.url, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def spec(browser):
    return browser.get("/openapi.json").raise_for_status().json()


@pytest.fixture(scope="module")
def checked(site, spec):
    """Sends a request, and holds its body and the reply to the spec."""

    def validate(content, value):
        jsonschema_rs.validate({**content[JSON]["schema"], "components": spec["components"]}, value)

    def checked(method, path, body=None, **names):
        operation = spec["paths"][path][method]
        if body is not None:
            validate(operation["requestBody"]["content"], body)
        reply = site.http.request(method, path.format(**names), json=body).raise_for_status()
        validate(operation["responses"]["200"]["content"], reply.json())
        return reply.json()

    return checked


def operations_in(spec):
    return {
        (method, path): operation
        for path, methods in spec["paths"].items()
        for method, operation in methods.items()
    }


def test_every_route_is_described(spec):
    pages = docs.router.routes + console.router.routes
    routes = [route for route in create_app(None).routes if route not in pages]
    served = {(method.lower(), route.path_format) for route in routes for method in route.methods}

    assert operations_in(spec).keys() == served, "see orchestrator/api/docs/operations.py"


@pytest.mark.parametrize(("part", "reader"), [("body", "read_body"), ("query", "read_query")])
def test_the_described_models_are_those_that_the_routes_read(part, reader):
    read = {
        route: inspect.unwrap(route).__globals__[name]
        for route in OPERATIONS
        for name in re.findall(
            rf"{reader}\(request, (?:service, )?(\w+)\)", inspect.getsource(route)
        )
    }
    described = {route: getattr(operation, part) for route, operation in OPERATIONS.items()}
    del described[mcp.serve_mcp]  # The `mcp` package reads its body.

    assert read == {route: shape for route, shape in described.items() if shape}


def test_the_routes_that_are_said_to_need_a_key_refuse_with_the_described_error(spec, browser):
    error = {"$ref": "#/components/schemas/Error", "components": spec["components"]}
    for (method, path), operation in operations_in(spec).items():
        reply = browser.request(method, path)

        if operation.get("security", spec["security"]):
            assert reply.status_code == 401, path
            jsonschema_rs.validate(error, reply.json())
        else:
            assert reply.status_code == 200, path


def test_the_example_bodies_fit_their_models():
    for operation in OPERATIONS.values():
        if operation.body:
            TypeAdapter(operation.body).validate_python(operation.example)


def test_responses_and_their_items_are_as_described(checked, model):
    script = model.script(Turn("I'll look.", calls=[STOCK, NOT_SOLD, PRICE, REFUND]))
    conversation = checked("post", "/v1/conversations", {})["id"]
    asking = {"conversation": conversation, "tools": [{"type": "function", "name": "price"}]}

    first = checked("post", "/v1/responses", asking | {"input": script.question})
    *_, function, approval = first["output"]
    answers = [
        {"type": "function_call_output", "call_id": function["call_id"], "output": "17.5"},
        {"type": "mcp_approval_response", "approval_request_id": approval["id"], "approve": True},
    ]
    checked("post", "/v1/responses", asking | {"input": answers})
    page = checked("get", "/v1/conversations/{conversation_id}/items", conversation_id=conversation)

    assert len({item["type"] for item in page["data"]}) == 6
    checked("delete", "/v1/responses/{response_id}", response_id=first["id"])


def test_the_other_replies_are_as_described(checked, model):
    script = model.script(Turn(calls=[STOCK]), Turn("We have twelve."))

    checked("post", "/v1/chat/completions", {"messages": script.messages})
    for name, arguments in (STOCK, NOT_SOLD):
        checked("post", "/v1/tools/{name}/calls", {"arguments": arguments}, name=name)
    checked("put", "/v1/limits", {"user": "eve", "blocked": True})
    for path in ("/v1/models", "/v1/tools", "/v1/state", "/v1/limits", "/readyz"):
        checked("get", path)


def test_the_page_loads_only_from_its_own_server(browser, site):
    page = browser.get("/docs").raise_for_status()
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page.text)
    urls = [urljoin(str(page.url), link) for link in links]

    assert len(urls) == 4
    assert all(url.startswith(f"{site.url}/") for url in urls)
    assert [browser.get(url).status_code for url in urls] == [200] * 4
    assert browser.get("/docs/__init__.py").status_code == 404
