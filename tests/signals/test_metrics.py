import re
from pathlib import Path

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import in_background
from tests.support.waiting import eventually
from toolq.testing import Turn

DOCS = Path(__file__).parents[2] / "docs" / "monitoring.md"


class Scrape:
    def __init__(self, stack):
        self.text = stack.http.get("/metrics").raise_for_status().text
        families = text_string_to_metric_families(self.text)
        self.samples = [sample for family in families for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the series that have these labels."""
        return sum(
            sample.value
            for sample in self.samples
            if sample.name == f"toolq_{name}" and labels.items() <= sample.labels.items()
        )


def test_it_needs_an_admin_key(watched):
    key = watched.toolq("keys", "create", "shop").stdout.strip()
    assert httpx2.get(f"{watched.url}/metrics", trust_env=False).status_code == 401
    refused = watched.http.get("/metrics", headers={"Authorization": f"Bearer {key}"})
    assert refused.status_code == 403 and "toolq_" not in refused.text


def test_a_call_past_the_limit_is_labelled_unknown_even_for_a_real_tool(watched, model):
    before = Scrape(watched)
    script = model.script(Turn(calls=[("priced", {})] * 2), Turn("So."))
    watched.openai.responses.create(model=model.name, input=script.question, max_tool_calls=1)
    labels = {"tool": "(unknown)", "outcome": "too_many_calls"}
    assert Scrape(watched)("tool_calls_total", **labels) == before("tool_calls_total", **labels) + 1


def test_it_counts_every_call_at_once_whichever_orchestrator_is_asked(watched, model, secret):
    before = Scrape(watched)
    calls = [("priced", {}), ("priced", {"then": "crash"}), ("spent", {}), (secret, {})]
    calls += [("cached", {"text": secret})] * 2
    for _ in range(3):
        watched.chat(model.script(Turn(calls=calls, tokens=(70, 7)), Turn("So.", tokens=(30, 3))))
    after = Scrape(watched)

    def gain(name, **labels):
        return after(name, **labels) - before(name, **labels)

    priced = {"tool": "priced", "pool": "default"}
    assert gain("tool_calls_total") == 18
    assert gain("tool_calls_total", **priced, outcome="ok") == 3
    assert gain("tool_calls_total", **priced, outcome="tool_error") == 3
    assert gain("tool_calls_total", tool="spent", outcome="quota_exceeded") == 3
    assert gain("tool_calls_total", tool="(unknown)", outcome="unknown_tool") == 3
    assert gain("tool_cache_hits_total", tool="cached") == 5
    assert gain("tool_cost_dollars_total", **priced) == 1.5
    assert gain("model_calls_total", model="scripted", status="completed") == 6
    assert (gain("model_input_tokens_total"), gain("model_output_tokens_total")) == (300, 30)
    assert gain("model_duration_seconds_count") == 6
    assert secret not in after.text and "toolq_model_cost_dollars_total{" not in after.text
    # Each has a connection of its own, and those are spread over the orchestrators.
    assert {Scrape(watched).text for _ in range(8)} == {after.text}

    rows = watched.sql(
        "SELECT run_time FROM tool_calls WHERE tool = 'priced' AND outcome <> 'too_many_calls'"
    )
    times = [row["run_time"].total_seconds() for row in rows]
    assert after("tool_duration_seconds_sum", **priced) == pytest.approx(sum(times))
    for bound in ("0.002", "0.005", "0.01", "0.05", "1.0", "+Inf"):
        within = sum(time < float(bound) for time in times)
        assert after("tool_duration_seconds_bucket", **priced, le=bound) == within


def test_a_pools_queue_has_its_depth_and_its_oldest_wait(watched, door):
    def pools():
        scrape, names = Scrape(watched), ("queue_depth", "pool_running_calls", "pool_held_calls")
        return [[scrape(name, pool=pool) for name in names] for pool in ("narrow", "default")]

    tools = ["elsewhere"] * 4 + ["single"] * 3
    calls = [in_background(watched.call, tool, until=str(door)) for tool in tools]
    eventually(lambda: pools() == [[3, 1, 0], [0, 1, 2]])
    first, second = Scrape(watched), Scrape(watched)
    wait = "queue_oldest_wait_seconds"
    assert 0 == first(wait, pool="default") < first(wait, pool="narrow") < second(wait)
    assert first("pool_workers", pool="narrow") == 1

    door.touch()
    assert {call.result()["outcome"] for call in calls} == {"ok"}
    assert pools() == [[0, 0, 0]] * 2
    assert f'toolq_{wait}{{pool="narrow"}} 0.0' in Scrape(watched).text


def test_the_docs_name_the_metrics_that_there_are(watched):
    served = set(re.findall(r"# TYPE (\w+)", Scrape(watched).text))
    named = re.findall(r"toolq_\w+", DOCS.read_text())
    assert {name.removesuffix("_bucket") for name in named} == served
