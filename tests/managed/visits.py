"""Clients that use every part of the store, and check each answer."""

import json
import secrets
import threading

from tests.support.api import in_background
from toolq.testing import Turn

RATION = 2


def visit(api, model):
    """A new user holds a conversation, with a state, a file, a quota and the cache."""
    user, client = secrets.token_hex(8), api.openai
    conversation = client.conversations.create().id
    calls = [("count", {}), ("stamp", {"text": user}), ("remembered", {"text": "same"})]
    first = model.script(Turn(calls=calls), question=f"First of {user}")
    client.responses.create(input=first.question, conversation=conversation, user=user)
    count, stamp, remembered = first.results
    assert (count, remembered) == ("1", "same")
    assert api.http.get(f"/v1/files/{json.loads(stamp)['file_id']}/content").text == user

    calls = [("count", {}), *[("rationed", {})] * (RATION + 1)]
    second = model.script(Turn(calls=calls), question=f"Second of {user}")
    events = client.responses.create(
        input=second.question, conversation=conversation, user=user, background=True, stream=True
    )
    response = list(events)[-1].response
    count, *granted, refused = second.results[len(first.results) :]
    assert (count, granted) == ("2", ["granted"] * RATION)
    assert "quota_exceeded" in refused
    assert client.responses.retrieve(response.id).output_text == "Done."
    assert client.conversations.delete(conversation).deleted


class Crowd:
    """Clients that each repeat an errand: once before the block, all through it, and once after.

    None of them may fail.
    """

    def __init__(self, *errands):
        self._errands = errands
        self._leaving = threading.Event()

    def __enter__(self):
        for first in [in_background(errand) for errand in self._errands]:
            first.result()
        self._clients = [in_background(self._repeat, errand) for errand in self._errands]

    def __exit__(self, *_):
        self._leaving.set()
        for client in self._clients:
            client.result()

    def _repeat(self, errand):
        while not self._leaving.is_set():
            errand()
        errand()
