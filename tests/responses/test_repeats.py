"""A retry with no key may belong to a second, deliberate request whose connection failed."""

import openai
import pytest

from tests.responses.support import finished, respond, run_of
from tests.support.waiting import eventually
from toolq.testing import Turn

RETRY = {"x-stainless-retry-count": "1"}
USES = {
    "retrieve": lambda responses, id, _: responses.retrieve(id),
    "stream": lambda responses, id, _: list(responses.retrieve(id, stream=True)),
    "list": lambda responses, id, _: responses.input_items.list(id),
    "cancel": lambda responses, id, _: responses.cancel(id),
    "delete": lambda responses, id, _: responses.delete(id),
    "continue": lambda responses, id, model: responses.create(
        model=model.name, input=model.script().question, previous_response_id=id
    ),
}


@pytest.mark.parametrize(
    ("use", "background"),
    [*((use, True) for use in USES), ("retrieve", False), ("continue", False)],
)
def test_a_retry_is_refused_until_the_earlier_id_is_used(site, model, ledger, use, background):
    script = model.script(*[Turn(calls=[("log", {"ledger": ledger.path})]), Turn("Done.")] * 2)
    first = respond(site.one, script, background=background)
    ended = "SELECT FROM runs WHERE id = $1 AND ended_at IS NOT NULL"
    eventually(lambda: site.one.sql(ended, run_of(first)))
    with pytest.raises(openai.ConflictError, match=first.id):
        respond(site.one, script, background=background, extra_headers=RETRY)

    USES[use](site.other.openai.responses, first.id, model)
    second = respond(site.one, script, background=background, extra_headers=RETRY)
    assert finished(site.one, second).status == "completed" and len(ledger.lines) == 2


def test_a_retry_is_refused_before_the_earlier_background_run_has_called_a_tool(api, model):
    script = model.script()
    first = respond(api, script, background=True)
    with pytest.raises(openai.ConflictError, match=first.id):
        respond(api, script, background=True, extra_headers=RETRY)
    assert respond(api, script, background=True).id != first.id


def test_a_key_still_joins_a_response_that_was_retrieved(api, model):
    script = model.script()
    options = {"background": True, "extra_headers": {"Idempotency-Key": script.question, **RETRY}}
    first = finished(api, respond(api, script, **options))
    assert respond(api, script, **options).id == first.id
