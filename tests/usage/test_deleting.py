"""Pruning and erasing leave no content anywhere in the database, and all usage."""

import secrets
from datetime import UTC, datetime, timedelta
from functools import partial

import openai
import pytest

from tests.support.api import in_background, sql
from tests.support.processes import free_port
from tests.support.stack import write_config
from tests.support.waiting import eventually
from toolq.ids import first_id_at
from toolq.store import schema
from toolq.testing import Failure, Turn

WITH_CONTENT = {
    "items",
    "events",
    "conversations",
    "conversation_items",
    "states",
    "files",
    "blobs",
}
OLD_RUN = """
    WITH content AS (INSERT INTO items VALUES ($1, 0, 'terms', '{}'))
    INSERT INTO runs (id, kind, service, status, owner, epoch, background, stored, inputs, ended_at)
    VALUES ($1, 'response', 'default', 'completed', $1, 1, false, true, 0, $2)
"""


def tables_that_hold(api, word):
    patterns = [f"%{word}%", f"%{word.encode().hex()}%"]
    found = " UNION ".join(
        f"SELECT '{table}' AS name FROM {table} AS held WHERE held::text ILIKE ANY($1)"
        for table in schema.metadata.tables
    )
    return {row["name"] for row in api.sql(found, patterns)}


def confide(
    api, model, user, *, conversation=None, tools=("jot", "print_out", "look_up"), **options
):
    """Holds a turn that is full of a new word, and gives the word and the response."""
    word = secrets.token_hex(6)
    script = model.script(Turn(calls=[(tool, {"text": word}) for tool in tools]), Turn(word))
    if not conversation:
        opening = [{"role": "system", "content": word}]
        conversation = api.openai.conversations.create(items=opening, metadata={"on": word}).id
    *_, last = api.openai.responses.create(
        model="priced",
        input=[{"role": "user", "content": word}, *script.messages],
        conversation=conversation,
        user=user,
        background=True,
        stream=True,
        **options,
    )
    assert last.response.output_text == word
    return word, last.response


def totals(api):
    return api.http.get("/v1/usage?by=user&limit=10000").json()


def test_erasing_a_user_takes_their_content_and_nobody_elses(books, api, model, user):
    word, response = confide(api, model, user, tools=("jot", "remember", "print_out", "look_up"))
    others = [confide(api, model, "other")[0], confide(books.shop, model, user)[0]]
    assert tables_that_hold(api, word) == WITH_CONTENT
    before = totals(api)

    assert "--service: default, shop." in books.toolq("prune", "--user", user, check=False).stderr
    assert "in 1 run." in books.toolq("prune", "--user", user, "--service", "default").stdout
    assert tables_that_hold(api, word) == set()
    assert [tables_that_hold(api, other) for other in others] == [WITH_CONTENT] * 2
    assert totals(api) == before
    with pytest.raises(openai.NotFoundError):
        api.openai.responses.retrieve(response.id)


@pytest.mark.parametrize("other", ["bob", openai.omit])
def test_a_shared_conversation_goes_on_without_the_erased_users_turns(api, model, user, other):
    kept, first = confide(api, model, other, tools=["echo"])
    conversation = first.conversation.id
    word, _ = confide(api, model, user, conversation=conversation)
    assert api.http.delete("/v1/content", params={"user": user}).json()["runs"] == 1
    assert tables_that_hold(api, word) == set()

    script = model.script()
    api.openai.responses.create(model="priced", input=script.question, conversation=conversation)
    assert kept in str(script.requests)


def test_erasure_covers_metadata_and_turns_that_did_not_repeat_the_user(api, model, user):
    word, as_user = secrets.token_hex(6), {"X-Toolq-User": user}
    create = partial(api.openai.conversations.create, metadata={"on": word})
    unused, shared = (create(extra_headers=as_user).id for _ in range(2))
    own = create().id
    confide(api, model, user, conversation=own, tools=["echo"])
    words = [confide(api, model, openai.omit, conversation=id)[0] for id in (own, shared)]
    kept = [
        confide(api, model, name, conversation=shared, tools=["echo"])[0]
        for name in ("bob", openai.omit)
    ]

    assert api.http.delete("/v1/content", params={"user": user}).json()["runs"] == 3
    assert [tables_that_hold(api, each) for each in (word, *words)] == [set(), set(), set()]
    assert all("conversation_items" in tables_that_hold(api, each) for each in kept)
    assert api.http.get(f"/v1/conversations/{unused}").status_code == 404


def test_a_group_erases_only_its_own_user_of_that_name(api, model, user):
    own, other = {"X-Toolq-Group": "own"}, {"X-Toolq-Group": "other"}
    tools = "jot", "remember", "print_out"
    word, _ = confide(api, model, user, tools=tools, extra_headers=own)
    as_namesake = other | {"X-Toolq-User": user}
    assert api.post_call("remember", {"text": "x"}, headers=as_namesake).json()["result"] == ["x"]
    for headers, expected in (other, WITH_CONTENT), (own, set()):
        api.http.delete("/v1/content", params={"user": user}, headers=headers).raise_for_status()
        assert tables_that_hold(api, word) == expected


def test_a_user_has_a_separate_state_in_each_group(api, user):
    def remember(group, text):
        headers = {"X-Toolq-User": user, "X-Toolq-Group": group}
        return api.post_call("remember", {"text": text}, headers=headers).json()["result"]

    def export(group=""):
        reply = api.http.get("/v1/state", params={"owner": user}, headers={"X-Toolq-Group": group})
        return reply.json()["data"]

    def erase(group=""):
        headers = {"X-Toolq-Group": group}
        api.http.delete("/v1/content", params={"user": user}, headers=headers).raise_for_status()

    second = 'b"\\'
    assert remember("a", "1") == ["1"]
    calls = [in_background(remember, second, "2") for _ in range(5)]
    assert sorted(len(call.result()) for call in calls) == [1, 2, 3, 4, 5]
    assert [record["state"]["notes"] for record in export(second)] == [["2"] * 5]

    records = export()
    erase()
    assert export() == []
    for record in records:
        api.http.put("/v1/state", json={"data": [record]}).raise_for_status()
    assert export() == records
    assert remember("", "3") == ["1", "3"]

    record = {"tool": "remember", "scope": "user", "owner": user, "state": {"notes": ["4"]}}
    headers = {"X-Toolq-Group": "c"}
    api.http.put("/v1/state", json={"data": [record]}, headers=headers).raise_for_status()
    erase("a")
    erase(second)
    assert remember("c", "5") == ["4", "5"]
    assert [record["group"] for record in export()] == ["c"]


def test_a_group_erases_its_turns_in_a_conversation_that_another_group_owns(api, model, user):
    """Only a conversation from before migration 0005 has turns of two groups."""
    free, pro = {"X-Toolq-Group": "free"}, {"X-Toolq-Group": "pro"}
    conversation = api.openai.conversations.create().id
    options = {"conversation": conversation, "tools": ["echo"]}
    erased, _ = confide(api, model, user, extra_headers=pro, **options)
    api.sql("UPDATE conversations SET group_id = NULL WHERE id = $1", conversation[len("conv_") :])
    kept, _ = confide(api, model, user, extra_headers=free, **options)
    api.http.delete("/v1/content", params={"user": user}, headers=pro).raise_for_status()
    assert tables_that_hold(api, erased) == set()
    assert "conversation_items" in tables_that_hold(api, kept)


@pytest.mark.parametrize("role", ["creator", "writer", "only_user"])
def test_erasure_clears_metadata_that_another_user_has_written_since(api, model, user, role):
    conversations, as_user = api.openai.conversations, {"X-Toolq-User": user}
    metadata = {"on": (word := secrets.token_hex(6))}
    conversation = conversations.create(extra_headers=as_user if role == "creator" else {}).id
    if role == "writer":
        conversations.update(conversation, metadata=metadata, extra_headers=as_user)
    author = user if role == "only_user" else "bob"
    confide(api, model, author, conversation=conversation, tools=["echo"])
    conversations.update(conversation, metadata=metadata, extra_headers={"X-Toolq-User": "agent"})
    api.http.delete("/v1/content", params={"user": user}).raise_for_status()
    assert tables_that_hold(api, word) == set()


@pytest.mark.parametrize("is_open", [False, True])
def test_an_unstored_writer_keeps_no_state_of_a_deleted_response(api, model, meeting, is_open):
    create = partial(api.openai.responses.create, model="priced")
    note = Turn(calls=[("jot", {"text": (word := secrets.token_hex(6))})])
    first = create(input=model.script(note).question)
    script = model.script(note, Turn(calls=[("meet_async", {"folder": meeting.folder})]))
    second = in_background(
        partial(create, input=script.question, previous_response_id=first.id, store=False)
    )
    meeting.wait_for()
    if is_open:
        api.openai.responses.delete(first.id)
    assert "states" in tables_that_hold(api, word)
    meeting.open()
    second.result()
    if not is_open:
        api.openai.responses.delete(first.id)
    assert tables_that_hold(api, word) == set()


def test_user_state_that_an_unstored_run_wrote_survives_deleting_a_response(api, model, user):
    for text, is_stored in ("kept", False), ("other", True):
        script = model.script(Turn(calls=[("remember", {"text": text})]))
        response = api.openai.responses.create(
            model="priced", input=script.question, user=user, store=is_stored
        )
    api.openai.responses.delete(response.id)
    [record] = api.http.get("/v1/state", params={"owner": user}).json()["data"]
    assert "kept" in record["state"]["notes"]


def test_deleting_responses_deletes_the_state_that_only_they_wrote(api, model, user):
    def write_note(tool, **options):
        script = model.script(Turn(calls=[(tool, {"text": (word := secrets.token_hex(6))})]))
        return word, api.openai.responses.create(
            model="priced", input=script.question, **options
        ).id

    word, first = write_note("jot")
    _, second = write_note("jot", previous_response_id=first)
    for response, expected in (second, {"items", "states"}), (first, set()):
        api.openai.responses.delete(response)
        assert tables_that_hold(api, word) == expected

    word, response = write_note("remember", user=user)
    records = api.http.get("/v1/state", params={"owner": user}).json()["data"]
    api.http.put("/v1/state", json={"data": records}).raise_for_status()
    api.openai.responses.delete(response)
    assert tables_that_hold(api, word) == {"states"}


def test_a_name_that_is_no_tools_is_erased_with_the_content(api, model, user):
    name = f"find_{secrets.token_hex(6)}"
    script = model.script(Turn(calls=[(name, {}), (f"{name}_own", '{"garbled')]))
    api.chat(script, user=user, tools=[{"type": "function", "function": {"name": f"{name}_own"}}])
    api.post_call(name, headers={"X-Toolq-User": user})
    [line] = api.http.get("/v1/usage", params={"user": user}).json()["data"]
    assert (line["tool"], line["tool_calls"]) == ("(unknown)", 3)
    assert tables_that_hold(api, name) == {"items"}
    api.http.delete("/v1/content", params={"user": user})
    assert tables_that_hold(api, name) == set()


def test_a_conversation_goes_though_its_users_only_turn_failed(api, model, user):
    opening = [{"role": "system", "content": (word := secrets.token_hex(6))}]
    turn = {"conversation": api.openai.conversations.create(items=opening).id, "user": user}
    with pytest.raises(openai.APIStatusError):
        api.openai.responses.create(
            model="priced", input=model.script(Failure(400)).question, **turn
        )
    api.http.delete("/v1/content", params={"user": user})
    assert tables_that_hold(api, word) == set()


@pytest.mark.parametrize("by_command", [False, True])
def test_erasing_cancels_the_users_runs_and_says_so(books, api, meeting, user, by_command):
    arguments = {"folder": meeting.folder, "say": (word := secrets.token_hex(6))}
    call = in_background(api.post_call, "meet_async", arguments, headers={"X-Toolq-User": user})
    meeting.wait_for()
    [run] = api.sql("SELECT id FROM runs WHERE user_id = $1", user)
    if by_command:
        assert f"Cancelled the run {run['id']}" in books.toolq("prune", "--user", user).stdout
    else:
        api.http.delete("/v1/content", params={"user": user}).raise_for_status()
        eventually(lambda: api.daemon.says(f"run={run['id']} run ended: cancelled"))
    assert "cancel" in call.result().text
    assert tables_that_hold(api, word) == set()


def test_only_an_admin_erases_another_services_user(books, api, model, user):
    word, _ = confide(books.shop, model, user)
    refused = books.shop.http.delete("/v1/content", params={"user": user, "service": "default"})
    assert refused.status_code == 403
    mistyped = api.http.delete("/v1/content", params={"user": user, "service": "shopp"})
    assert mistyped.status_code == 404 and "shop?" in mistyped.text
    api.http.delete("/v1/content", params={"user": user, "service": "shop"})
    assert tables_that_hold(api, word) == set()


async def test_pruning_takes_what_is_older_and_leaves_what_is_under_way(
    api, store, model, meeting, user
):
    old, response = confide(api, model, user)
    state, _ = confide(api, model, user, tools=["remember"])
    _, lasting = confide(api, model, user, tools=["echo"])
    call = in_background(api.result, "meet_async", folder=meeting.folder)
    meeting.wait_for()
    [mark] = api.sql("SELECT now()")
    new, _ = confide(api, model, user, conversation=lasting.conversation.id)
    before = totals(api)

    assert await store.pruner.content(mark["now"] - timedelta(days=1)) == 0
    assert await store.pruner.content(mark["now"]) >= 3
    assert tables_that_hold(api, old) == set()
    assert tables_that_hold(api, state) == {"states"}
    assert tables_that_hold(api, new) == WITH_CONTENT - {"conversations"}
    assert "conversation_items" not in tables_that_hold(api, lasting.output_text)
    assert totals(api) == before
    with pytest.raises(openai.NotFoundError):
        api.openai.conversations.retrieve(response.conversation.id)
    meeting.open()
    assert call.result() == "met"
    confide(api, model, user, conversation=lasting.conversation.id)


def test_totals_and_todays_quotas_outlive_the_rows_of_calls(books, api, user):
    headers = {"X-Toolq-User": user, "Idempotency-Key": user}
    api.post_call("look_up", {"text": "a"}, headers=headers)
    before, quotas = totals(api), api.sql("SELECT * FROM quota_usage_today ORDER BY 1, 2, 3, 4")

    books.toolq("prune", "--older-than", "0s")
    assert api.sql("SELECT FROM items") == [] != api.sql("SELECT id FROM tool_calls")
    repeat = api.post_call("look_up", {"text": "a"}, headers=headers)
    assert (repeat.status_code, repeat.json()["error"]["code"]) == (409, "content_erased")

    books.toolq("prune", "--older-than", "0s", "--calls")
    for table in ("runs", "model_calls", "tool_calls"):
        assert api.sql(f"SELECT FROM {table}") == []
    assert totals(api) == before
    assert api.sql("SELECT * FROM quota_usage_today ORDER BY 1, 2, 3, 4") == quotas


def test_nothing_is_pruned_without_saying_what(books):
    assert "Say what goes" in books.toolq("prune", check=False).stderr
    assert "such as" in books.toolq("prune", "--older-than", "30", check=False).stderr


def test_an_orchestrator_keeps_to_the_retention_period(cluster):
    write_config(cluster.folder, sections={"Retention": {"ContentDays": 7, "CallDays": 30}})
    for days in (1, 8, 31):
        then = datetime.now(UTC) - timedelta(days=days)
        sql(cluster.database, OLD_RUN, first_id_at(then), then)
    orchestrator = cluster.start("serve", "--port", free_port())
    eventually(lambda: orchestrator.says("pruned the content of 2 runs, and the rows of 1"))
    left = "SELECT (SELECT count(*) FROM items WHERE run_id = id) AS items FROM runs ORDER BY id"
    assert sql(cluster.database, left) == [{"items": 0}, {"items": 1}]
