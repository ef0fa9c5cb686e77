"""A name in another letter case, or a missing service name, never drops a restriction."""

import asyncio
import json

import pytest

from tests.support.api import Api
from tests.support.waiting import eventually
from toolq.records.keys import Service
from toolq.store import Store


def connect_as(cluster, service):
    """Creates the key in process, which is faster than the command."""

    async def create_key():
        async with Store(cluster.database) as store:
            return await store.keys.create(Service(name=service, is_admin=False))

    return Api(cluster.one.url.rpartition(":")[2], cluster.database, asyncio.run(create_key()))


def get_status(api, user=None, group=None):
    headers = {"X-Toolq-User": user or "", "X-Toolq-Group": group or ""}
    return api.post_call("plain", headers=headers).status_code


def list_services(cluster, name):
    rows = cluster.one.sql("SELECT name FROM services WHERE lower(name) = $1 ORDER BY 1", name)
    return [row["name"] for row in rows]


def test_a_section_applies_to_its_service_in_any_case(gated, model):
    kiosk = connect_as(gated, "kIOSK")
    assert list(kiosk.tools()) == ["plain"]
    kiosk.chat(model.script())
    query = "SELECT quota FROM quota_usage_today WHERE service = 'kIOSK' AND scope = 'service'"
    eventually(lambda: kiosk.sql(query) == [{"quota": 100_000}])


def test_a_new_key_joins_the_service_that_exists_in_another_case(gated):
    for name in ("Depot", "DEPOT", "Default"):
        connect_as(gated, name)
    assert list_services(gated, "depot") == ["Depot"]
    assert list_services(gated, "default") == ["default"]


def test_a_key_for_a_misspelt_service_comes_with_a_warning(gated):
    created = gated.toolq("keys", "create", "kiosc")
    assert created.stdout.startswith("tq_") and "did you mean Kiosk?" in created.stderr


def test_usage_and_erasure_find_a_service_in_any_case(gated):
    archive = connect_as(gated, "Archive")
    for api in (gated.one, archive):
        assert get_status(archive, "erased") == 200
        erasure = api.http.delete("/v1/content", params={"service": "ARCHIVE", "user": "erased"})
        assert erasure.json()["runs"] == 1
    for api in (gated.one, archive):
        usage = api.http.get("/v1/usage", params={"service": "archive"}).json()
        assert usage["total"]["tool_calls"] == 2
    usage = json.loads(gated.toolq("usage", "--service", "archive", "--json").stdout)
    assert usage["total"]["tool_calls"] == 2


def test_stored_services_that_differ_only_in_case_stay_separate(gated):
    gated.one.sql("INSERT INTO services (name) VALUES ('twin'), ('Twin')")
    lower, upper = connect_as(gated, "twin"), connect_as(gated, "Twin")
    assert get_status(lower, "shared") == get_status(upper, "shared") == 200

    def erase(api, service):
        return api.http.delete("/v1/content", params={"service": service, "user": "shared"})

    assert erase(gated.one, "TWIN").json()["error"]["code"] == "ambiguous_service"
    assert erase(lower, "Twin").status_code == 403
    assert [erase(gated.one, name).json()["runs"] for name in ("twin", "Twin")] == [1, 1]


@pytest.mark.parametrize("scope", ["user", "group"])
def test_a_limit_needs_the_service_of_a_subject_that_is_not_the_keys_own(gated, scope):
    http, bakery, subject = gated.one.http, connect_as(gated, "Bakery"), {scope: "carl"}
    assert get_status(bakery, **subject) == 200
    block = {**subject, "blocked": True}
    refused = http.put("/v1/limits", json=block)
    assert refused.status_code == 400 and "has runs in Bakery" in refused.text

    accepted = http.put("/v1/limits", json={**block, "service": "bakery"}).json()
    assert (accepted["service"], accepted["warning"]) == ("Bakery", None)
    assert get_status(bakery, **subject) == 403

    assert "has such a limit in Bakery" in http.delete("/v1/limits", params=subject).text
    http.delete("/v1/limits", params={**subject, "service": "BAKERY"}).raise_for_status()
    assert get_status(bakery, **subject) == get_status(gated.one, **subject) == 200
    assert "also has runs in Bakery" in http.put("/v1/limits", json=block).json()["warning"]


def test_a_limit_for_an_unknown_user_comes_with_a_warning(gated):
    done = gated.toolq("limits", "set", 1, "--tool", "plain", "--user", "newcomer")
    assert "'newcomer' has no recent run in the service default" in done.stderr


def test_a_block_ignores_case_and_surrounding_whitespace(gated):
    def call(tool, user=None, group=""):
        body, headers = {"arguments": {}, "user": user}, {"X-Toolq-Group": group}
        return gated.one.http.post(f"/v1/tools/{tool}/calls", json=body, headers=headers)

    gated.one.http.put("/v1/limits", json={"user": "Eve ", "blocked": True}).raise_for_status()
    statuses = [call("plain", user).status_code for user in ("eve", " EVE", "eva")]
    assert statuses == [403, 403, 200]
    assert call("cached", group="SPAM").status_code == 403
