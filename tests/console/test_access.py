"""Who gets in, and where the key goes."""

import re

import httpx2
import pytest
from playwright.sync_api import expect

from orchestrator.api import console as routes
from tests.support.api import KEY
from toolq.ids import new_id
from toolq.records.keys import id_of

DATA_ROUTES = [
    (method, re.sub(r"{\w+}", new_id(), route.path))
    for route in routes.router.routes
    for method in route.methods
    if route.path.startswith("/console/api/")
]


@pytest.fixture
def nobody(api):
    with httpx2.Client(base_url=api.url, trust_env=False) as client:
        yield client


def test_only_an_admin_key_gets_data(site, nobody):
    assert len(DATA_ROUTES) > 5
    for method, path in [("GET", "/console"), *DATA_ROUTES]:
        assert nobody.request(method, path, params={"key": KEY}).status_code == 401, path
        assert site.shop.http.request(method, path).status_code == 403, path


def test_the_page_is_the_same_for_all_and_allows_only_its_own_scripts(api, nobody):
    page = api.http.get("/console")

    assert page.status_code == 200
    assert page.text == nobody.get("/console").text
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize("name", ["nothing.js", "..%2Fpage.py", "%2E%2E", "a%00b"])
def test_only_the_static_files_are_served(nobody, name):
    assert nobody.get(f"/console/static/{name}").status_code == 404


def test_signing_in_and_out(site, visitor):
    page = visitor.open("catalog")
    expect(page.get_by_label("Admin key")).to_be_focused()
    expect(page.get_by_role("navigation")).to_be_hidden()
    refusals = {
        "wrong": "The API key is wrong",
        "schlüssel→": "only plain letters",
        site.shop.openai.api_key: "needs an admin key",
    }
    for key, refusal in refusals.items():
        visitor.sign_in(key)
        expect(page.get_by_role("alert")).to_contain_text(refusal)

    visitor.sign_in()
    expect(page.get_by_role("link", name="calculator")).to_be_visible()
    page.reload()
    expect(page.get_by_role("link", name="calculator")).to_be_visible()
    second_tab = page.context.new_page()
    second_tab.goto(page.url)
    expect(second_tab.get_by_role("link", name="calculator")).to_be_visible()

    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert all(url.startswith(visitor.url) and KEY not in url for url in visitor.requested)
    assert KEY not in site.api.daemon.output

    second_tab.get_by_role("button", name="Sign out").click()
    for tab in (page, second_tab):
        expect(tab.get_by_label("Admin key")).to_be_empty()
        expect(tab.locator("main")).to_be_empty()
        assert tab.evaluate("sessionStorage.length") == 0


def test_a_revoked_key_is_signed_out(site, visitor):
    key = site.toolq("keys", "create", "ops", "--admin").stdout.strip()
    page = visitor.open("pools")
    visitor.sign_in(key)
    expect(page.get_by_role("heading", name="Pools")).to_be_visible()

    site.api.sql("UPDATE api_keys SET revoked_at = now() WHERE id = $1", id_of(key))

    expect(page.get_by_role("alert")).to_contain_text("revoked")
    expect(page.locator("main")).to_be_empty()


def test_an_outage_is_shown_until_it_passes(console):
    page = console.page
    page.route("**/api/pools", lambda route: route.abort())
    console.open("pools")
    expect(page.get_by_role("status")).to_contain_text("toolq doesn't answer")

    page.unroute("**/api/pools")

    expect(console.region("default")).to_be_visible()
    expect(page.get_by_role("status")).to_be_hidden()
