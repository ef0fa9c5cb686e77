"""A request that names a group reaches nothing of another group's."""

import secrets

import openai
import pytest

from tests.responses.support import LOOKUP, respond, run_of
from tests.responses.test_handovers import CHAT_TOOLS, output
from tests.support.api import error_of
from toolq.testing import Turn

OWN, OTHER = {"X-Toolq-Group": "own"}, {"X-Toolq-Group": "other"}
ADMIN = {"X-Toolq-User": "root", "X-Toolq-Group": "own"}


def run_turn(api, model, conversation, **options):
    """Return the user and the group as which the turn ran."""
    response = respond(api, model.script(), conversation=conversation, **options)
    [run] = api.sql("SELECT user_id, group_id FROM runs WHERE id = $1", run_of(response))
    return run["user_id"], run["group_id"]


def test_no_route_reaches_another_groups_response_conversation_or_file(api, model):
    script = model.script(Turn(calls=[("draw", {"text": "plan"})]))
    response = respond(api, script, extra_headers=OWN | {"Idempotency-Key": script.question})
    message = {"role": "user", "content": "Hi."}
    created = api.openai.conversations.create(items=[message], extra_headers=OWN)
    [item] = api.openai.conversations.items.list(created.id)
    path, conversation = f"/v1/responses/{response.id}", f"/v1/conversations/{created.id}"
    question = model.script().question
    for method, url, body in [
        ("GET", path, None),
        ("GET", f"{path}/input_items", None),
        ("GET", response.toolq["files"][0]["url"], None),
        ("POST", f"{path}/cancel", None),
        ("POST", "/v1/responses", {"input": question, "previous_response_id": response.id}),
        ("POST", "/v1/responses", {"input": question, "conversation": created.id}),
        ("GET", conversation, None),
        ("POST", conversation, {"metadata": {}}),
        ("GET", f"{conversation}/items", None),
        ("POST", f"{conversation}/items", {"items": [message]}),
        ("GET", f"{conversation}/items/{item.id}", None),
        ("DELETE", f"{conversation}/items/{item.id}", None),
        ("DELETE", conversation, None),
        ("GET", "/v1/usage?group=own", None),
        ("DELETE", path, None),
    ]:
        statuses = [
            api.http.request(method, url, json=body, headers=headers).status_code
            for headers in (OTHER, OWN)
        ]
        assert statuses == [404, 200], (method, url)
    with pytest.raises(openai.NotFoundError):
        respond(api, script, extra_headers=OTHER | {"Idempotency-Key": script.question})


def test_a_call_id_recalls_nothing_of_another_group(api, model):
    script = model.script(Turn(calls=[("echo", {"text": "hidden"}), ("lookup", {})]))
    call = respond(api, script, tools=[LOOKUP], extra_headers=OWN).output[-1]
    with pytest.raises(openai.NotFoundError):
        respond(api, script, input=[call.to_dict(), output(call, "1")], extra_headers=OTHER)
    tool_call = {"id": call.call_id, "function": {"name": "lookup", "arguments": "{}"}}
    messages = [
        {"role": "assistant", "tool_calls": [tool_call]},
        {"role": "tool", "tool_call_id": call.call_id, "content": "1"},
    ]
    with pytest.raises(openai.NotFoundError):
        api.chat(script, messages=messages, tools=CHAT_TOOLS, extra_headers=OTHER)


def test_a_groups_history_stays_its_own_when_the_service_continues_it(api, model):
    first = respond(api, model.script(), user="ann", extra_headers=OWN)
    second = respond(api, model.script(), user="bob", previous_response_id=first.id)
    statuses = [
        api.http.get(f"/v1/responses/{second.id}", headers=headers).status_code
        for headers in ({}, OWN, OTHER)
    ]
    assert statuses == [200, 200, 404]


def test_a_conversation_belongs_to_the_first_group_that_starts_a_turn(api, model, meeting):
    conversation = api.openai.conversations.create().id
    earlier = respond(api, model.script(), conversation=conversation)
    script = model.script(Turn(calls=[("meet_async", {"folder": meeting.folder})]))
    respond(api, script, conversation=conversation, background=True, extra_headers=OWN)
    assert api.http.get(f"/v1/conversations/{conversation}", headers=OTHER).status_code == 404
    meeting.open()
    respond(api, model.script(), conversation=conversation, user="bob")
    assert api.http.get(f"/v1/responses/{earlier.id}", headers=OTHER).status_code == 404
    assert api.http.get(f"/v1/conversations/{conversation}", headers=OTHER).status_code == 404


def test_tool_state_belongs_to_the_first_group_that_writes_it(api, model):
    owner = secrets.token_hex(4)
    named, export = {"X-Toolq-Conversation": owner}, f"/v1/state?owner={owner}"
    assert api.post_call("tally", headers=named | OWN).json()["result"] == 1
    [record] = api.http.get(export, headers=OWN).json()["data"]
    assert record.pop("group") == "own"

    assert api.post_call("tally", headers=named | OTHER).status_code == 404
    api.chat(script := model.script(Turn(calls=[("tally", {})])), extra_headers=named | OTHER)
    assert error_of(script.results[0])["code"] == "state_not_found"
    assert api.http.get(export, headers=OTHER).status_code == 404
    assert owner not in api.http.get("/v1/state?limit=1000", headers=OTHER).text
    records = [record | {"owner": f"{owner}-new"}, record | {"state": {"count": 50}}]
    assert api.http.put("/v1/state", json={"data": records}, headers=OTHER).status_code == 404
    assert api.http.get(f"{export}-new").json()["data"] == []
    assert api.post_call("tally", headers=named).json()["result"] == 2

    moved = {"data": [record | {"group": "other"}]}
    assert api.http.put("/v1/state", json=moved, headers=OWN).status_code == 404
    api.http.put("/v1/state", json=moved).raise_for_status()
    assert api.post_call("tally", headers=named | OTHER).json()["result"] == 2


def test_a_usage_report_covers_only_the_named_group(api):
    group = {"X-Toolq-Group": secrets.token_hex(4)}
    for headers in group, OWN:
        api.post_call("echo", {"text": "hi"}, headers=headers)
    assert api.http.get("/v1/usage", headers=group).json()["total"]["tool_calls"] == 1


@pytest.mark.parametrize("write", ["metadata", "item"])
def test_a_write_outside_a_turn_carries_neither_user_nor_group(api, model, write):
    conversations = api.openai.conversations
    conversation = conversations.create().id
    if write == "metadata":
        conversations.update(conversation, metadata={"reviewed": "1"}, extra_headers=ADMIN)
    else:
        items = [{"role": "system", "content": "Reviewed."}]
        conversations.items.create(conversation, items=items, extra_headers=ADMIN)
    assert run_turn(api, model, conversation) == (None, None)
    assert run_turn(api, model, conversation, user="ann") == ("ann", None)
    assert run_turn(api, model, conversation) == ("ann", None)


def test_a_turns_group_carries_over_only_to_the_same_user(api, model):
    conversation = api.openai.conversations.create().id
    run_turn(api, model, conversation, user="ann")
    run_turn(api, model, conversation, user="agent", extra_headers=OWN)
    assert run_turn(api, model, conversation) == (None, None)
    assert run_turn(api, model, conversation, user="ann") == ("ann", None)
    assert run_turn(api, model, conversation, user="agent") == ("agent", "own")


def test_the_creators_group_carries_over_to_the_first_user(api, model):
    conversation = api.openai.conversations.create(extra_headers=OWN).id
    assert run_turn(api, model, conversation) == (None, "own")
    assert run_turn(api, model, conversation, user="ivy") == ("ivy", "own")
    assert run_turn(api, model, conversation, user="bob") == ("bob", None)

    conversation = api.openai.conversations.create(extra_headers=ADMIN).id
    assert run_turn(api, model, conversation) == ("root", "own")
    assert run_turn(api, model, conversation, user="ivy") == ("ivy", None)
    assert run_turn(api, model, conversation) == (None, None)


@pytest.mark.parametrize("source", ["previous", "conversation", "later_turn"])
def test_the_owning_group_covers_files_state_and_erasure(api, model, source):
    user, script = (
        secrets.token_hex(4),
        model.script(Turn(calls=[("draw", {"text": "plan"}), ("tally", {})])),
    )
    if source == "previous":
        first = respond(api, model.script(), user="ann", extra_headers=OWN)
        owner, options = run_of(first), {"previous_response_id": first.id}
    else:
        owner = api.openai.conversations.create(
            extra_headers=ADMIN if source == "conversation" else {}
        ).id
        options = {"conversation": owner}
    response = respond(api, script, user=user, **options)
    if source == "later_turn":
        run_turn(api, model, owner, extra_headers=ADMIN)

    named = {"X-Toolq-Conversation": owner}
    record = {"tool": "tally", "scope": "conversation", "owner": owner, "state": {"count": 50}}
    assert api.post_call("tally", headers=named | OTHER).status_code == 404
    assert api.http.put("/v1/state", json={"data": [record]}, headers=OTHER).status_code == 404
    for url in response.toolq["files"][0]["url"], f"/v1/state?owner={owner}":
        statuses = [api.http.get(url, headers=headers).status_code for headers in (OTHER, OWN)]
        assert statuses == [404, 200], url
    assert api.post_call("tally", headers=named | OWN).json()["result"] == 2
    erasures = [
        api.http.delete("/v1/content", params={"user": user}, headers=headers).json()["runs"]
        for headers in (OTHER, OWN)
    ]
    assert erasures == [0, 1]
