from pathlib import Path

import pytest

from tests.responses.support import WEBHOOK_SECRET, Inbox
from tests.support.stack import PLUGINS, Cluster, write_config

CHAINS = {
    "log_then_meet": {
        "Description": "Two steps.",
        "Parameters": {"ledger": None, "folder": None},
        "Steps": [
            {"Tool": "log", "Pick": {"ledger": "input.ledger"}},
            {"Tool": "meet_async", "Pick": {"folder": "input.folder"}},
            {"Tool": "echo", "Pick": {"text": "previous"}},
        ],
    },
    "meet_then_show": {
        "Description": "Has a step that needs approval, after one that waits.",
        "Parameters": {"folder": None},
        "Steps": [
            {"Tool": "meet_async", "Pick": {"folder": "input.folder"}},
            {"Tool": "show_context"},
        ],
    },
    "tip": {
        "Description": "Has a step that needs approval.",
        "Parameters": {"ledger": None},
        "Steps": [{"Tool": "wire", "Arguments": {"amount": 1}, "Pick": {"ledger": "input.ledger"}}],
    },
}


@pytest.fixture(scope="package")
def inbox():
    with Inbox() as inbox:
        yield inbox
        inbox.shutdown()


@pytest.fixture(scope="package")
def site(tmp_path_factory, stack, model, inbox):
    """Two orchestrators and a worker. Only the orchestrators have the webhook's secret."""
    folder = tmp_path_factory.mktemp("responses")
    write_config(
        folder,
        model={"BaseUrl": model.base_url, "Name": model.name},
        tools={
            "wire": {"RequireApproval": True, "BlockedUsers": ["mallory"]},
            "show_context": {"RequireApproval": True},
            "show_approver": {"RequireApproval": True},
            "purge": {"RequireApproval": True, "AdminOnly": True},
            "stumble": {"Retries": 1},
            "recall": {"CacheTtl": 600_000},
        },
        # The stored name is `default`: a section matches in any case.
        services={"Default": {"Webhook": {"Url": inbox.url, "Secret": "${HOOK_SECRET}"}}},
        PluginDirs=[str(PLUGINS), str(Path(__file__).with_name("plugins"))],
        Chains=CHAINS,
        Permissions={"Admins": ["root"]},
    )
    with Cluster(folder, stack, env={"TOOLQ_SECRET_KEY": "s" * 32}) as cluster:
        cluster.toolq("migrate")
        cluster.worker()
        cluster.env["HOOK_SECRET"] = WEBHOOK_SECRET
        cluster.one, cluster.other = cluster.orchestrator(), cluster.orchestrator()
        cluster.stranger = cluster.service("stranger", cluster.one)
        yield cluster
        assert "Traceback" not in cluster.one.daemon.output + cluster.other.daemon.output


@pytest.fixture
def api(site):
    return site.one
