"""What holds for every provider."""

import logging
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.parse import quote_plus

import pytest

from tests.support.processes import free_port
from tests.tool_plugins.providers.setups import SETUPS
from tests.tool_plugins.providers.stand_ins.server import HANG_UP, KEY, Answer
from tool_plugins._providers import failures
from toolq import Rejected, ToolError

KINDS = {
    "quota": failures.QuotaSpent,
    "throttle": failures.Throttled,
    "refusal": failures.ContentRefused,
    "blurred": failures.ContentRefused,
    "fault": failures.Fault,
    "json is off": failures.BadSetup,
}
WITH_A_KEY = [name for name, setup in SETUPS.items() if setup.key_setting]
PLENTY = timedelta(minutes=1)


def throttled(tool, **headers):
    return replace(tool.stand_in.troubles["throttle"], headers=headers)


@pytest.mark.parametrize(
    ("provider", "trouble"),
    [(name, trouble) for name, setup in SETUPS.items() for trouble in setup.stand_in.troubles],
)
async def test_troubles_are_told_apart_and_only_throttling_is_retried(connect, provider, trouble):
    tool = connect(provider)
    tool.plan(*[replace(tool.stand_in.troubles[trouble], headers={"Retry-After": "0"})] * 9)
    with pytest.raises(KINDS[trouble]):
        await tool(within=PLENTY)
    assert len(tool.requests) == (4 if trouble == "throttle" else 1)


@pytest.mark.parametrize("provider", WITH_A_KEY)
async def test_a_bad_key_is_named_and_no_part_of_it_is_shown(connect, provider, caplog):
    caplog.set_level(logging.INFO)
    with pytest.raises(failures.BadKey) as raised:
        await connect(provider, key="sk-wrong-0123456789-wxyz")()
    assert not any(part in str(raised.value) + caplog.text for part in ("sk-wrong", "wxyz"))


@pytest.mark.parametrize("key", [KEY, "tiny"])
async def test_a_key_that_an_error_quotes_is_redacted(connect, key):
    tool = connect("via serpapi", key=key)
    tool.plan(Answer(400, {"error": f"{key} in /?api_key={quote_plus(key)}&q=tea"}))
    with pytest.raises(failures.BadRequest, match=r"\(\[redacted] in /\?api_key=\[redacted]&q"):
        await tool()


async def test_a_key_that_a_result_quotes_is_redacted(connect):
    [hit] = (await connect("tavily", MaxResults=1)(query=KEY))["results"]
    assert hit["snippet"] == "On [redacted]"


@pytest.mark.parametrize("provider", ["via serpapi", "via searxng", "searxng", "open-meteo"])
async def test_a_key_goes_only_to_the_service_that_issued_it(connect, provider):
    tool = connect(provider, ApiKey="left-from-another-service")
    await tool()
    assert tool.requests and "left-from" not in repr(tool.requests)


async def test_a_redirect_is_not_followed(connect):
    tool, elsewhere = connect("brave"), connect("brave")
    tool.plan(Answer(307, "", {"Location": f"{elsewhere.stand_in.url}/res/v1/web/search?q=tea"}))
    with pytest.raises(failures.BadSetup, match="HTTP 307"):
        await tool()
    assert elsewhere.requests == []


@pytest.mark.parametrize("provider", SETUPS)
@pytest.mark.parametrize("answer", [Answer(200, "<html>Sign in to the Wi-Fi"), HANG_UP])
async def test_what_is_no_answer_is_a_fault_and_not_an_empty_result(connect, provider, answer):
    tool = connect(provider)
    tool.plan(answer)
    with pytest.raises(failures.Fault):
        await tool()


async def test_a_server_that_is_down_costs_no_quota(connect):
    with pytest.raises(Rejected, match="can't be reached"):
        await connect("brave", BaseUrl=f"http://127.0.0.1:{free_port()}")()


async def test_a_call_that_fails_half_way_keeps_its_quota_spent(connect):
    tool = connect("baidu translate")
    tool.plan(None, "quota")
    with pytest.raises(ToolError, match="no quota or credit") as raised:
        await tool(text="word " * 300)
    assert not isinstance(raised.value, Rejected)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Retry-After": "0"},
        {"Retry-After": "3600", "Retry-After-Ms": "1"},
        {"Retry-After": format_datetime(datetime(2020, 1, 1, tzinfo=UTC), usegmt=True)},
    ],
)
async def test_a_throttled_request_is_sent_again(connect, headers):
    tool = connect("baidu translate")
    tool.plan(throttled(tool, **headers))
    assert (await tool(within=PLENTY))["text"] == "TEA"


@pytest.mark.parametrize(
    ("pause", "within"),
    [
        ("30", PLENTY),
        ("5", timedelta(seconds=6)),
        ("nan", timedelta(seconds=2)),
        (format_datetime(datetime(2999, 1, 1, tzinfo=UTC), usegmt=True), PLENTY),
    ],
)
async def test_a_pause_that_is_too_long_is_not_waited_for(connect, pause, within):
    tool = connect("openai")
    tool.plan(throttled(tool, **{"Retry-After": pause}))
    with pytest.raises(failures.Throttled):
        await tool(within=within)


async def test_a_request_is_not_sent_again_if_the_provider_forbids_it(connect):
    tool = connect("openai")
    tool.plan(throttled(tool, **{"Retry-After": "0", "X-Should-Retry": "false"}))
    with pytest.raises(failures.Throttled):
        await tool(within=PLENTY)


@pytest.mark.parametrize(
    ("provider", "status", "body", "kind"),
    [
        ("openai", 400, {"error": {"param": "quality"}}, failures.BadSetup),
        ("openai", 400, {"error": {"param": "prompt"}}, failures.BadRequest),
        ("google", 400, {"error": {"details": [{"reason": "API_KEY_INVALID"}]}}, failures.BadKey),
        ("searxng", 200, {"welcome": "to another service"}, failures.Fault),
    ],
)
async def test_a_reply_is_classed_by_its_fields(connect, provider, status, body, kind):
    tool = connect(provider)
    tool.plan(Answer(status, body))
    with pytest.raises(kind):
        await tool()
