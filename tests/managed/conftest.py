from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.managed.servers import PGBOUNCER, ManagedStores
from tests.managed.visits import RATION
from tests.support.api import in_background
from tests.support.ledger import zone_where_it_is_noon
from tests.support.stack import Cluster, write_config


@pytest.fixture(scope="package")
def stores():
    if not PGBOUNCER:
        pytest.skip("needs PgBouncer: apt-get install pgbouncer")
    with ManagedStores() as stores:
        stores.start()
        yield stores


@pytest.fixture(scope="package")
def site(tmp_path_factory, stores, model):
    """An orchestrator and a worker that go through PgBouncer, and one of each that doesn't."""
    folder = tmp_path_factory.mktemp("managed")
    write_config(
        folder,
        model={"BaseUrl": model.base_url, "Name": model.name},
        pools={"rolling": None},
        tools={
            "rationed": {"MaxCallsPerUserPerDay": RATION},
            "remembered": {"CacheTtl": 600_000},
            "edition": {"Pool": "rolling"},
        },
        PluginDirs=[str(Path(__file__).with_name("plugins"))],
        QuotaTimeZone=zone_where_it_is_noon(),
        MaxTokensPerUserPerDay=10**9,  # So that reservations go through PgBouncer too.
    )
    direct, pooled = stores.new_database()
    urls = SimpleNamespace(database=direct, broker=stores.broker)
    env = {"TOOLQ_DATABASE_URL": pooled, "TOOLQ_SECRET_KEY": "s" * 32}
    with Cluster(folder, urls, env=env, joins=True) as site:
        site.toolq("migrate")
        starting = [
            in_background(start, env={"TOOLQ_DATABASE_URL": url})
            for start in (site.orchestrator, site.worker)
            for url in (pooled, direct)
        ]
        site.pooled, site.direct, *site.workers = [part.result() for part in starting]
        yield site
        for daemon in (site.pooled.daemon, site.direct.daemon, *site.workers):
            assert "Traceback" not in daemon.output
            assert "can't reach" not in daemon.output
