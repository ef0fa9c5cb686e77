import json
import urllib.error
import urllib.request

import openai
import pytest

from tests.responses.support import finished, respond
from tests.support.api import in_background
from tests.support.ledger import write_ledger_config
from tests.support.stack import Cluster
from tests.support.waiting import eventually
from toolq.testing import Turn

MAX_BYTES = 1_000_000


@pytest.fixture(scope="module")
def crowded(tmp_path_factory, stack, model):
    """Each tool runs one call at a time, each for a reason of its own."""
    folder = tmp_path_factory.mktemp("crowded")
    write_ledger_config(
        folder,
        {
            "full_worker": {"Pool": "tiny"},
            "few_hosts": {"CallsPerProcess": 1},
            "paced": {"MaxConcurrent": 1},
        },
        model={"BaseUrl": model.base_url, "Name": model.name},
        pools={"tiny": {"Concurrency": 1}, "default": {"Processes": 2}},
        MaxRunsInFlight=4,
        MaxBytesInFlightPerService=MAX_BYTES,
    )
    with Cluster(folder, stack) as cluster:
        cluster.toolq("migrate")
        for worker in [in_background(cluster.worker, pool) for pool in ("default", "tiny")]:
            worker.result()
        cluster.loud = cluster.orchestrator()
        cluster.quiet = cluster.service("quiet", cluster.loud)
        eventually(lambda: {"full_worker", "paced"} <= cluster.loud.tools().keys())
        yield cluster


def start(api, model, ledger, tool, mark, count=1):
    calls = [(tool, {"ledger": ledger.path, "mark": mark, "then": "wait"})] * count
    response = respond(api, model.script(Turn(calls=calls)), background=True)
    eventually(lambda: len(api.openai.responses.retrieve(response.id).output) == count)
    return api, response


def test_past_the_limits_a_run_is_refused_but_one_service_cannot_take_all(crowded, model, ledger):
    def refusal(api):
        reply = api.post_call("paced")
        assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")
        return reply.json()["error"]["message"]

    runs = [start(crowded.loud, model, ledger, "paced", "") for _ in range(3)]
    assert "This service has 3 runs in flight" in refusal(crowded.loud)
    runs.append(start(crowded.quiet, model, ledger, "paced", ""))
    assert "toolq has 4 runs in flight" in refusal(crowded.quiet)
    ledger.open()
    assert {finished(*run).status for run in runs} == {"completed"}
    assert crowded.loud.post_call("paced").status_code == 200


@pytest.mark.parametrize("tool", ["full_worker", "few_hosts", "paced"])
def test_one_services_backlog_does_not_hold_up_anothers_call(crowded, model, ledger, tool):
    runs = [start(crowded.loud, model, ledger, tool, "loud", count=60)]
    eventually(lambda: ledger.lines)
    runs.append(start(crowded.quiet, model, ledger, tool, "quiet"))
    ledger.open()
    for run in runs:
        finished(*run)
    assert [line["mark"] for line in ledger.lines].index("quiet") < 30


def test_a_background_runs_bytes_count_against_its_service_until_it_ends(crowded, model, ledger):
    api, text = crowded.loud, "x" * (MAX_BYTES * 2 // 3)
    script = model.script(Turn(calls=[("paced", {"ledger": ledger.path, "then": "wait"})]))
    run = respond(api, script, background=True, instructions=text)
    body = json.dumps({"items": [{"role": "user", "content": text}]}).encode()

    with pytest.raises(openai.RateLimitError) as raised:
        api.openai.responses.create(input=text * 20)
    assert raised.value.code == "too_many_bytes"
    assert raised.value.response.headers["Retry-After"] == "1"
    assert api.http.post("/v1/conversations", content=iter([body])).status_code == 429
    assert api.http.post("/mcp", content=body).status_code == 429
    # urllib sends `Connection: close`, and reads only after it has sent the whole body.
    headers = {"Authorization": api.http.headers["Authorization"]}
    request = urllib.request.Request(f"{api.url}/v1/responses", body * 20, headers)
    with pytest.raises(urllib.error.HTTPError, match="429"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    assert crowded.quiet.http.post("/v1/conversations", content=body).status_code == 200

    ledger.open()
    finished(api, run)
    eventually(lambda: api.http.post("/v1/conversations", content=body).status_code == 200)


def test_large_read_counts_as_bytes_in_flight_until_it_is_received(crowded):
    api, text = crowded.loud, "x" * (MAX_BYTES * 20)
    conversation = api.openai.conversations.create(items=[{"role": "user", "content": text}])
    path = f"/v1/conversations/{conversation.id}/items"

    with api.http.stream("GET", path) as unread:
        assert api.http.get(path).json()["error"]["code"] == "too_many_bytes"
        assert api.openai.conversations.retrieve(conversation.id).id == conversation.id
        assert json.loads(unread.read())["data"][0]["content"][0]["text"] == text
    eventually(lambda: api.http.get(path).status_code == 200)


def test_loaded_history_counts_as_bytes_in_flight(crowded, model, ledger):
    api = crowded.loud
    conversation = api.openai.conversations.create(
        items=[{"role": "user", "content": "x" * MAX_BYTES}]
    )
    script = model.script(Turn(calls=[("paced", {"ledger": ledger.path, "then": "wait"})]))
    run = respond(api, script, background=True, conversation=conversation.id)
    eventually(lambda: ledger.lines)
    assert api.post_call("paced").json()["error"]["code"] == "too_many_bytes"
    ledger.open()
    assert finished(api, run).status == "completed"
    eventually(lambda: api.post_call("paced").status_code == 200)
