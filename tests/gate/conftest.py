import pytest

from tests.support.ledger import write_ledger_config, zone_where_it_is_noon
from tests.support.stack import Cluster

CACHED = {"CacheTtl": 600_000}
TOOLS = {
    "plain": None,
    "overall": {"MaxGenerationsPerDay": 2},
    "per_user": {"MaxCallsPerUserPerDay": 1},
    "per_group": {"MaxCallsPerGroupPerDay": 1, "MaxCallsPerServicePerDay": 2},
    "raised": {"MaxCallsPerUserPerDay": 1},
    "refunded": {"MaxCallsPerDay": 1, "Timeout": 300},
    "never_started": {"MaxCallsPerDay": 1, "Pool": "absent"},
    "paced": {"RateLimit": "5/second"},
    "backlog": {"RateLimit": "3/second", "Pool": "absent"},
    "impatient": {"RateLimit": "1/hour", "MaxWait": 0},
    "hourly": {"RateLimit": "30/hour", "MaxWait": 0},
    "narrow": {"MaxConcurrent": 3},
    "single": {"MaxConcurrent": 1, "MaxWait": 200},
    "cached": {**CACHED, "BlockedGroups": ["spam"]},
    "cached_once": {**CACHED, "MaxCallsPerDay": 1},
    "cached_briefly": {"CacheTtl": 1},
    "cached_for_all": {**CACHED, "CacheScope": "global"},
    "cached_with_credentials": {**CACHED, "Credentials": ["mail"]},
    "retried": {"Retries": 2, "Idempotent": True, "MaxCallsPerDay": 2},
    "retried_too_late": {"Retries": 2, "Idempotent": True, "RateLimit": "1/hour", "MaxWait": 100},
    "always_rejected": {"Retries": 1, "Idempotent": True, "MaxCallsPerDay": 1},
    "overtaken": {"MaxConcurrent": 1},
    "abandoned": {"MaxConcurrent": 1},
    "revived": {"RateLimit": "1/second", "Idempotent": True, "Pool": "absent"},
    "sold_out": {"MaxGenerationsPerDay": 0},
    "spent": {"MaxCallsPerDay": 0},
}
LEDGER = {"ledger": "input.ledger"}
CHAINS = {
    "relay": {
        "Description": "Passes a word along.",
        "Parameters": {"ledger": None, "word": {"Description": "Any."}},
        "Steps": [
            {"Name": "first", "Tool": "plain", "Pick": {**LEDGER, "mark": "input.word"}},
            {"Tool": "plain", "Pick": {**LEDGER, "mark": "join('-', [previous.mark, 'again'])"}},
            {"Tool": "Calculator", "Arguments": {"expression": "6*7"}},
        ],
        "Result": "{first: first.mark, answer: previous.result}",
    },
    "stumble": {
        "Description": "Meets a spent quota.",
        "Parameters": {"ledger": None},
        "Steps": [{"Tool": tool, "Pick": LEDGER} for tool in ("plain", "spent", "plain")],
    },
    "linger": {
        "Description": "Waits.",
        "Parameters": {"ledger": None},
        "Steps": [{"Tool": "plain", "Arguments": {"then": "wait"}, "Pick": LEDGER}] * 2,
    },
}


@pytest.fixture(scope="package")
def gated(tmp_path_factory, stack, model):
    """Two orchestrators and a worker. The pool `absent` has published its tools, and has left."""
    folder = tmp_path_factory.mktemp("gated")
    write_ledger_config(
        folder,
        TOOLS,
        pools={"absent": None},
        services={
            "frugal": {"MaxTokensPerDay": 250},
            "uncounted": {"MaxTokensPerDay": 100},
            "Kiosk": {"Tools": ["plain"], "MaxTokensPerDay": 100_000},
            "limited": {"MaxToolsPerRequest": 1},
        },
        Chains=CHAINS,
        QuotaTimeZone=zone_where_it_is_noon(),
    )
    with Cluster(folder, stack, env={"OPENAI_BASE_URL": model.base_url}) as cluster:
        cluster.toolq("migrate")
        cluster.worker("absent").stop()
        cluster.worker()
        cluster.one, cluster.other = cluster.orchestrator(), cluster.orchestrator()
        cluster.env["TOOLQ_URL"] = cluster.one.url
        yield cluster
