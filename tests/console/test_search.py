"""Finding runs."""

import random

import pytest
from playwright.sync_api import expect

from tests.console.support import data
from toolq.testing import Turn

LONG_AGO = "00000001"
"""The made-up runs' ids begin with this, so they are older than any real one."""
AFTER_THEM = "00000002-0000-7000-a000-000000000000"


def made_up_run(number, dice):
    status = dice.choices(["completed", "failed", "cancelled"], [90, 8, 2])[0]
    calls = [
        (dice.choices(["often", "seldom"], [99, 1])[0], dice.choices(["ok", "timeout"], [9, 1])[0])
        for _ in range(dice.randrange(3))
    ]
    return {
        "id": f"{LONG_AGO}-0000-7000-a000-{number:012x}",
        "service": dice.choice(["east", "west"]),
        # These two are common, and are together only in the oldest run.
        "user": "even" if number % 2 == 0 else dice.choice([None, "odd"]),
        "group": "first" if number % 2 or not number else None,
        "status": status,
        "calls": calls,
    }


@pytest.fixture(scope="module")
def history(site):
    """More runs than one search looks at, newest first."""
    dice = random.Random(1)
    runs = [made_up_run(number, dice) for number in reversed(range(8000))]
    calls = [(run["id"], *call) for run in runs for call in run["calls"]]
    site.api.sql(
        """INSERT INTO runs (id, service, user_id, group_id, status,
            kind, owner, epoch, background, stored, inputs, ended_at)
        SELECT *, 'response', gen_random_uuid(), 1, false, false, 0, now()
        FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[])""",
        *([run[name] for run in runs] for name in ("id", "service", "user", "group", "status")),
    )
    site.api.sql(
        """INSERT INTO tool_calls (run_id, tool, outcome,
            id, position, result_position, service, status, idempotent, retries, ended_at)
        SELECT *, gen_random_uuid(), 1, 2, 'east', 'ended', false, 0, now()
        FROM unnest($1::uuid[], $2::text[], $3::text[])""",
        *zip(*calls, strict=True),
    )
    yield runs
    site.api.sql("DELETE FROM tool_calls WHERE run_id < $1", AFTER_THEM)
    site.api.sql("DELETE FROM runs WHERE id < $1", AFTER_THEM)


def matches(run, tool=None, failed=False, **labels):
    calls = [
        call
        for call in run["calls"]
        if tool in (None, call[0]) and not (failed and call[1] == "ok")
    ]
    return labels.items() <= run.items() and bool(calls or not (tool or failed))


@pytest.mark.parametrize(
    "terms",
    [
        {"status": "cancelled"},
        {"tool": "seldom"},
        {"tool": "seldom", "failed": True},
        {"failed": True, "service": "west", "user": "odd"},
        {"status": "failed", "group": "first", "tool": "often"},
        {"status": "completed", "tool": "seldom"},
        {"user": "even", "group": "first"},
        {"user": "eve"},
        {"service": "%"},
    ],
    ids=str,
)
def test_the_pages_of_a_search_hold_each_match_once(api, history, terms):
    found, place = [], {"before": AFTER_THEM}
    while place:
        page = data(api, "runs", before=place["before"], **terms)
        found, place = found + [run["id"] for run in page["runs"]], page["next"]

    assert found == [run["id"] for run in history if matches(run, **terms)]


def test_a_search_that_stops_short_says_so_and_goes_on(console, history):
    page = console.open("runs")
    page.get_by_label("User").fill("even")
    page.get_by_label("Group").fill("first")
    page.keyboard.press("Enter")
    expect(page.locator(".pager")).to_contain_text("Searched back to")

    page.get_by_role("link", name="Search further").click()

    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_label("User")).to_have_value("even")


def test_older_pages_follow_and_the_back_button_works(console, history):
    page = console.open("runs?service=east")
    east = [f"#/runs/{run['id']}" for run in history if run["service"] == "east"]
    first = page.locator("tbody a").first

    page.get_by_role("link", name="Older").click()
    expect(first).to_have_attribute("href", east[50])
    page.go_back()
    expect(first).to_have_attribute("href", east[0])


def test_a_run_is_found_by_any_form_of_its_id_or_a_calls(site, model):
    own = {"type": "function", "function": {"name": "mine"}}
    script = model.script(Turn(calls=[("add", {"a": 1})]), Turn(calls=[("mine", {})]))
    reply = site.shop.chat(script, tools=[own])
    id, handover = reply.id.removeprefix("chatcmpl-"), reply.choices[0].message.tool_calls[0].id
    [call] = site.api.sql("SELECT id::text FROM tool_calls WHERE run_id = $1", id)

    for shown in (
        reply.id,
        f" {id.upper()} ",
        f"resp_{id}",
        call["id"],
        f"mcp_{call['id']}",
        handover,
    ):
        assert [run["id"] for run in data(site.api, "runs", id=shown)["runs"]] == [id]


def test_a_run_is_found_while_it_runs(api, model, meeting):
    script = model.script(Turn(calls=[("meet_idempotent", {"folder": meeting.folder})]))
    api.openai.responses.create(
        model="scripted", input=script.question, user="live", background=True
    )
    meeting.wait_for()

    for terms in ({"user": "live"}, {"tool": "meet_idempotent"}, {"status": "running"}, {}):
        assert data(api, "runs", **terms)["runs"][0]["user"] == "live"
    assert data(api, "runs", user="live", failed=True)["runs"] == []


@pytest.mark.parametrize(
    "terms",
    [{"id": "resp_x"}, {"before": "1"}, {"status": "fine"}, {"user": "\0"}, {"usr": "a"}],
    ids=str,
)
def test_a_bad_term_is_named(api, terms):
    reply = api.http.get("/console/api/runs", params=terms)

    assert reply.status_code == 400
    assert [reply.json()["error"]["param"]] == list(terms)
