"""Writes the dump with the toolq of the running interpreter. `make upgrade-dump` runs it."""

import tempfile
import threading
from pathlib import Path
from types import SimpleNamespace

from tests.support.stack import Stack
from tests.support.waiting import eventually
from tests.upgrade.dump import KEYED_REQUEST, copy_site, list_events, list_items, save_dump
from toolq.testing import ScriptedModel, Turn


def write_data(stack, model):
    """Returns the values that a later toolq must answer with."""
    client, expected = stack.openai, SimpleNamespace()

    def respond(*turns, question=None, **options):
        script = model.script(*turns, question=question)
        return client.responses.create(model=model.name, input=script.question, **options)

    expected.conversation_id = client.conversations.create(metadata={"topic": "茶"}).id
    turn = Turn(calls=[("echo", {"text": "kept"}), ("make_file", {})])
    response = respond(turn, conversation=expected.conversation_id, instructions="Be brief.")
    expected.turn = response.to_dict()
    expected.items = list_items(client, expected.conversation_id)

    events = list(respond(Turn(calls=[("echo", {"text": "a"})]), background=True, stream=True))
    expected.background_id = events[0].response.id
    expected.events = list_events(client, expected.background_id)

    expected.paused = respond(Turn(calls=[("tag", {"label": "x"})]), question="Paused").to_dict()
    model.script(question=KEYED_REQUEST["input"])
    expected.keyed_id = client.responses.create(**KEYED_REQUEST).id
    respond(Turn(calls=[("add_to_cart", {"item": "tea"}), ("ping", {}), ("ping", {})]), user="ann")

    stack.toolq("limits", "block", "--user", "spammer", "--service", "default")
    (stack.folder / "manual.md").write_text("# Returns\n\nTeapots go back within 30 days.")
    stack.toolq("kb", "add", "manual.md", env=stack.env)
    # The release allows two services whose names differ only in case.
    expected.keys = {
        name: stack.toolq("keys", "create", name).stdout.strip() for name in ("shop", "Shop")
    }

    # This run's second model call is in flight at the time of the dump, as after a crash.
    turns = Turn(calls=[("echo", {"text": "first"})]), Turn(hold=threading.Event())
    script = model.script(*turns, question="Unfinished")
    response = client.responses.create(model=model.name, input=script.question, background=True)
    expected.unfinished_id = response.id
    eventually(lambda: len(script.requests) == len(turns))
    return expected


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, ScriptedModel() as model:
        directory = Path(name)
        with Stack(directory, env=copy_site(directory, model)) as stack:
            save_dump(stack.database, write_data(stack, model))
