"""The catalog, and trying a tool."""

import json

from playwright.sync_api import expect

from tests.console.support import fact


def test_it_lists_every_tool_and_what_failed_to_load(console):
    page = console.open("catalog")

    expect(console.region("Load errors")).to_contain_text("<i>no such luck</i>")
    expect(page.get_by_role("row", name="wire")).to_contain_text("approval")
    page.get_by_label("Filter the tools").fill("ONE</b>")
    expect(page.locator("tbody tr")).to_contain_text(["Takes <b>one</b> order."])


def test_the_form_makes_a_real_call(console):
    page = console.open("catalog/order")
    page.get_by_label("item").fill("12")
    page.get_by_label("size").select_option("large")
    page.get_by_label("tags").fill('["a", "b"]')
    page.get_by_label("As user").fill("bea")
    page.get_by_label("count").fill(str(2**70))

    page.keyboard.press("Enter")

    result = json.loads(page.locator(".outcome pre").text_content())
    assert result == {
        "item": "12",
        "count": 2**70,
        "size": "large",
        "gift": False,
        "tags": ["a", "b"],
    }
    page.get_by_role("link", name="Open its run").click()
    expect(fact(page, "User")).to_have_text("bea")


def test_the_gate_judges_the_call(console):
    page = console.open("catalog/order")
    page.get_by_label("count").fill("many")
    page.keyboard.press("Enter")
    expect(page.locator(".outcome .badge")).to_have_text("invalid arguments")
    expect(page.get_by_role("alert")).to_contain_text("count")

    page.get_by_label("count").fill("1")
    page.get_by_label("As user").fill("mallory")
    page.keyboard.press("Enter")
    expect(page.locator(".outcome .badge")).to_have_text("forbidden")
