import secrets
from pathlib import Path

import pytest

from tests.support.ledger import zone_where_it_is_noon
from tests.support.stack import PLUGINS, Cluster, write_config
from toolq.store import Store

TOOLS = {
    "echo": {"PricePerCall": "0.0000001"},
    "look_up": {"PricePerCall": 0.25, "CacheTtl": 600_000, "MaxCallsPerUserPerDay": 3},
    "refuse": {"PricePerCall": 0.1, "Retries": 1, "Idempotent": True},
    "remember": {"StateScope": "user"},
    "greet": {"Enabled": False},
}


@pytest.fixture(scope="package")
def books(tmp_path_factory, stack, model):
    """A cluster whose model `priced` costs what the config says."""
    folder = tmp_path_factory.mktemp("books")
    write_config(
        folder,
        tools=TOOLS,
        services={"frugal": {"MaxTokensPerDay": 5000}, "Metered": {"MaxTokensPerDay": 5000}},
        sections={
            "Prices": {"priced": {"Input": 2.5, "CachedInput": 0.25, "CacheWrite": 5, "Output": 10}}
        },
        PluginDirs=[str(PLUGINS), str(Path(__file__).parent / "plugins")],
        QuotaTimeZone=zone_where_it_is_noon(),
    )
    with Cluster(folder, stack, env={"OPENAI_BASE_URL": model.base_url}) as cluster:
        cluster.toolq("migrate")
        cluster.worker()
        cluster.api = cluster.orchestrator()
        cluster.shop = cluster.service("shop", cluster.api)
        yield cluster


@pytest.fixture
def api(books):
    return books.api


@pytest.fixture
def user():
    return f"user-{secrets.token_hex(4)}"


@pytest.fixture
async def store(books):
    async with Store(books.database) as store:
        yield store
