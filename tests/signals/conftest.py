import secrets
from pathlib import Path

import pytest

from tests.signals.collector import KEY, Collector
from tests.support.stack import Stack, write_config

TOOLS = {
    "cached": {"CacheTtl": 600_000},
    "retried": {"Retries": 1, "Idempotent": True},
    "single": {"MaxConcurrent": 1},
    "spent": {"MaxCallsPerDay": 0},
    "elsewhere": {"Pool": "narrow"},
    "priced": {"PricePerCall": 0.25},
}
CHAINS = {"relay": {"Description": "Has one step.", "Steps": [{"Tool": "plain"}]}}


@pytest.fixture(scope="package")
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture(scope="package")
def watched(tmp_path_factory, model, collector):
    """It sends traces, and logs everything as JSON."""
    folder = tmp_path_factory.mktemp("watched")
    write_config(
        folder,
        model={"BaseUrl": model.base_url, "Name": model.name},
        pools={"narrow": {"Concurrency": 1}},
        tools=TOOLS,
        Chains=CHAINS,
        PluginDirs=[str(Path(__file__).with_name("plugins"))],
    )
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"X-Collector-Key={KEY}",
        "OTEL_EXPORTER_OTLP_TIMEOUT": "600",
        "OTEL_BSP_SCHEDULE_DELAY": "20",
        "TOOLQ_LOG_FORMAT": "json",
        "TOOLQ_LOG_LEVEL": "debug",
    }
    with Stack(folder, env=env) as stack:
        yield stack


@pytest.fixture
def secret():
    return f"private{secrets.token_hex(6)}"


@pytest.fixture
def door(tmp_path):
    """A call that is given it as `until` waits until it exists."""
    door = tmp_path / "door"
    yield door
    door.touch()
