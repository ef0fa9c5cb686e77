"""The overview, and the pools."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.support import FLOWER, fact
from tests.support.api import in_background
from tests.support.waiting import eventually
from toolq.testing import Failure, Turn


@pytest.fixture
def unused(api):
    """As if nothing had been called yet."""
    eventually(lambda: not api.sql("SELECT FROM runs WHERE ended_at IS NULL"))
    for table in ("usage_news", "usage_trends", "usage_durations", "quota_use"):
        api.sql(f"DELETE FROM {table}")


def expect_totals(console, totals):
    for title, total in totals.items():
        expect(console.region(title).locator(".total")).to_have_text(total)


def test_the_totals_are_the_models_own_count_over_all_services(site, console, model, unused):
    console.open("")
    expect_totals(console, {"Tool calls": "0", "Model calls": "0", "Tokens": "–", "Cost": "–"})
    turns = [
        Turn(calls=[("add", {"a": 1}), ("add", {"a": 2}), ("refuse", {})], tokens=(1000, 50)),
        Turn(calls=[("no_such_tool", {})], tokens=(1100, 20)),
        Turn("Done.", tokens=(1200, 5)),
    ]
    scripts = [model.script(*turns), model.script(*turns)]
    site.api.chat(scripts[0])
    site.shop.chat(scripts[1])
    requests = sum(len(script.requests) for script in scripts)
    given, written = (2 * sum(turn.tokens[side] for turn in turns) for side in (0, 1))

    for span in ("7 days", "30 days", "24 hours"):
        console.page.get_by_role("link", name=span).click()
        expect(console.page.locator(".periods [aria-current]")).to_have_text(span)
        totals = {
            "Tool calls": "8",
            "Tool errors": "2",
            "Tool run time, p95": re.compile(r"\d m?s"),
            "Model calls": str(requests),
            "Tokens": f"{given + written:,}",
            "Cost": f"${given / 1000 + written / 500 + 4 * 0.25:.2f}",
        }
        expect_totals(console, totals)

    bars = (
        console.region("Tool calls")
        .get_by_role("img")
        .evaluate_all("all => all.map(bar => bar.ariaLabel)")
    )
    assert len(bars) == 24
    assert sum(int(label.rpartition(" ")[2]) for label in bars) == 8
    expect(console.region("Cost")).to_contain_text("2 calls unpriced")
    expect(console.region("Tool errors")).to_contain_text("2 refused")
    expect(console.region("Fullest quotas today")).to_contain_text("4 of 5,000")
    expect(console.page.get_by_role("row", name="refuse 2")).to_contain_text("unknown")
    expect(console.page.get_by_role("row", name="(unknown)")).to_have_text(re.compile("–$"))


def test_unknown_tokens_and_cost_are_not_zero(api, console, model, unused):
    api.http.post(
        "/v1/responses", json={"model": "scripted", "input": model.script(Failure(400)).question}
    )

    console.open("")

    expect_totals(console, {"Model calls": "1", "Tokens": "unknown", "Cost": "unknown"})


def test_the_arrow_keys_read_a_chart(console):
    console.open("?span=week")
    bars = console.region("Tool calls").get_by_role("img")

    bars.last.press("ArrowLeft")

    expect(bars.nth(5)).to_be_focused()
    expect(bars.nth(5).locator(".reading")).to_be_visible()


def test_the_pools_are_live(api, console, meeting):
    console.open("pools")
    busy, unmanned = console.region("default"), console.region("unmanned")
    expect(unmanned).to_contain_text("toolq worker --pool unmanned")
    worker = busy.locator("tbody a")
    expect(worker).to_have_attribute("href", re.compile(f"^{FLOWER}/worker/default-"))
    worker.focus()

    calls = [in_background(api.result, "meet_idempotent", folder=meeting.folder) for _ in range(3)]

    expect(fact(busy, "Running")).to_have_text("1")
    expect(fact(busy, "Held back")).to_have_text("2")
    expect(worker).to_be_focused()
    meeting.open()
    assert [call.result() for call in calls] == ["met"] * 3


def test_a_pool_shows_its_queue(api, console):
    api.sql("""
        INSERT INTO tool_calls (id, run_id, position, result_position, tool, service, status,
            pool, idempotent, retries, created_at)
        VALUES (gen_random_uuid(), gen_random_uuid(), 1, 2, 'add', 'default', 'queued',
            'unmanned', false, 0, now() - interval '3 hours')
    """)

    console.open("pools")

    expect(fact(console.region("unmanned"), "Queued")).to_have_text("1")
    expect(fact(console.region("unmanned"), "Oldest wait")).to_have_text("3 h")
    api.sql("DELETE FROM tool_calls WHERE pool = 'unmanned'")
