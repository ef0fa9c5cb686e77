import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.support import FLOWER, Console
from tests.support.stack import PLUGINS, Cluster, write_config

NO_BACKGROUND_TRAFFIC = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
CHAINS = {
    "add_then_echo": {
        "Description": "Two steps.",
        "Parameters": {"text": None},
        "Steps": [
            {"Tool": "add", "Arguments": {"a": 1}},
            {"Tool": "echo", "Pick": {"text": "input.text"}},
        ],
    }
}


@pytest.fixture(scope="package")
def site(tmp_path_factory, stack, model):
    """An orchestrator and a worker on their own database. The pool `unmanned` has no worker."""
    folder = tmp_path_factory.mktemp("console")
    (folder / "more").mkdir()
    (folder / "more" / "broken.py").write_text("raise RuntimeError('<i>no such luck</i>')")
    write_config(
        folder,
        model={"BaseUrl": model.base_url, "Name": model.name},
        pools={"unmanned": {}},
        tools={
            "add": {"MaxCallsPerDay": 5000, "PricePerCall": 0.25},
            "wire": {"RequireApproval": True},
            "order": {"BlockedUsers": ["mallory"]},
            "meet_idempotent": {"MaxConcurrent": 1},
            "greet": {"Enabled": False},
        },
        PluginDirs=[str(PLUGINS), str(Path(__file__).with_name("plugins")), "more"],
        Chains=CHAINS,
        MaxToolsPerRequest=1000,
    )
    with (folder / "toolq.yaml").open("a") as config:
        config.write(f"Prices: {{{model.name}: {{Input: 1000, Output: 2000}}}}")
    flower = FLOWER.replace("://", "://admin:flower-secret@")
    with Cluster(folder, stack, env={"TOOLQ_FLOWER_URL": f"{flower}/"}) as cluster:
        cluster.toolq("migrate")
        cluster.worker()
        cluster.api = cluster.orchestrator()
        cluster.shop = cluster.service("shop", cluster.api)
        yield cluster
        assert "Traceback" not in cluster.api.daemon.output


@pytest.fixture
def api(site):
    return site.api


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on the PATH"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=NO_BACKGROUND_TRAFFIC)
        yield browser
        browser.close()


@pytest.fixture
def visitor(browser, api):
    """A browser that hasn't signed in."""
    with browser.new_context() as context:
        console = Console(context, api.url)
        yield console
        assert console.take_complaints() == []


@pytest.fixture(scope="package")
def _admin(browser, site):
    with browser.new_context() as context:
        console = Console(context, site.api.url)
        console.sign_in()
        yield console


@pytest.fixture
def console(_admin):
    """One tab, signed in, for all the tests: a new one costs a process."""
    yield _admin
    _admin.open("nowhere")
    assert _admin.take_complaints() == []
