"""Keys, headers, the gate and usage are those of `/v1/tools`."""

import http.client
from contextlib import closing

import httpx2
import pytest

from orchestrator.api.request_body import LARGEST_BODY
from tests.mcp_server.client import error_of
from tests.support.api import KEY

LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module")
def shop_key(site):
    return site.toolq("keys", "create", "shop").stdout.strip()


@pytest.mark.parametrize("method", ["POST", "GET", "DELETE"])
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}], ids=["none", "wrong"])
def test_without_a_good_key_it_answers_401(site, method, headers):
    reply = httpx2.request(
        method, f"{site.url}/mcp", json=LISTING, headers=headers, trust_env=False
    )
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Host": "toolq.example"}, 200),
        ({"Origin": "https://shop.example"}, 403),
        ({"X-Toolq-User": "a" * 257}, 400),
    ],
)
def test_headers_are_checked(site, headers, status):
    assert site.http.post("/mcp", json=LISTING, headers=headers).status_code == status


def test_there_is_no_session_to_listen_to_or_end(site):
    assert site.http.get("/mcp").status_code == site.http.delete("/mcp").status_code == 405


def test_a_body_may_be_as_large_as_elsewhere_in_the_api_and_no_larger(site):
    above_the_sdks_own_limit = {"params": {"_meta": {"padding": " " * (5 << 20)}}}
    assert site.http.post("/mcp", json=LISTING | above_the_sdks_own_limit).status_code == 200

    with closing(http.client.HTTPConnection("127.0.0.1", site.port)) as connection:
        headers = {"Authorization": f"Bearer {KEY}", "Content-Length": LARGEST_BODY + 1}
        connection.request("POST", "/mcp", headers=headers)
        assert connection.getresponse().status == 413


async def test_it_lists_what_the_http_api_lists(connect, site):
    async with connect() as client:
        tools = (await client.list_tools()).tools
    assert [
        (tool.name, tool.description, tool.input_schema, tool.annotations.idempotent_hint)
        for tool in tools
    ] == [
        (tool["name"], tool["description"], tool["parameters"], tool["idempotent"])
        for tool in site.tools().values()
    ]


async def test_a_forbidden_tool_is_neither_listed_nor_run(connect):
    async with connect({"X-Toolq-Group": "staff"}) as staff, connect() as guest:
        assert "staff_only" in [tool.name for tool in (await staff.list_tools()).tools]
        assert "staff_only" not in [tool.name for tool in (await guest.list_tools()).tools]
        assert (await staff.call_tool("staff_only")).content[0].text == "welcome"
        assert error_of(await guest.call_tool("staff_only"))["code"] == "forbidden"


async def test_the_caller_reaches_the_tool_and_the_usage_tables(connect, site, shop_key):
    headers = {
        "Authorization": f"Bearer {shop_key}",
        "X-Toolq-User": "ann",
        "X-Toolq-Group": "buyers",
        "X-Toolq-Credential-Shop": "drawer",
    }
    async with connect(headers) as client:
        result = await client.call_tool("identify")
    assert result.content[0].text == '["shop","ann","buyers","reward"]'
    query = "SELECT tool, service, user_id, group_id, outcome FROM tool_calls WHERE id = $1"
    [row] = site.sql(query, result.meta["toolq/callId"])
    assert list(row.values()) == ["identify", "shop", "ann", "buyers", "ok"]


async def test_a_quota_is_shared_with_the_http_api(connect, site, revision):
    user = {"X-Toolq-User": f"user of {revision}"}
    async with connect(user) as client:
        assert not (await client.call_tool("once_a_day")).is_error
        assert site.post_call("once_a_day", headers=user).status_code == 429
        refused = await client.call_tool("once_a_day")
    assert error_of(refused)["code"] == "quota_exceeded"
    assert 0 < refused.meta["toolq/retryAfter"] <= 24 * 3600
