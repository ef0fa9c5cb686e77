"""A `rediss://` broker whose certificate comes from a private authority."""

import pytest
import trustme
from kombu.exceptions import OperationalError

from tests.support.processes import Daemon, free_port
from tests.support.stack import Stack, write_config
from tests.support.waiting import eventually
from toolq.broker.celery_config import celery_app
from toolq.broker.connection import Connection
from toolq.errors import BrokerUnavailable, ConfigError
from toolq_cli.stack.ports import listens
from toolq_cli.stack.programs import server_programs


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    folder, port, authority = tmp_path_factory.mktemp("tls"), free_port(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "own.pem"
    )
    (folder / "redis.conf").write_text(
        f'bind 127.0.0.1\nport 0\ntls-port {port}\nrequirepass p@ss\nsave ""\n'
        "tls-cert-file own.pem\ntls-key-file own.pem\ntls-auth-clients no\n"
    )
    with Daemon([server_programs() / "redis-server", "./redis.conf"], cwd=folder):
        eventually(lambda: listens(port))
        server = f"rediss://:p%40ss@127.0.0.1:{port}/0"
        right = f"{server}?ssl_ca_certs={folder}/ca.pem"
        yield {
            "right": right,
            "another authority": f"{server}?ssl_ca_certs={folder}/other.pem",
            "the system's authorities": server,
            "another name": right.replace("127.0.0.1", "localhost"),
        }


def test_worker_orchestrator_and_flower_all_use_it(urls, tmp_path):
    write_config(tmp_path, PluginDirs=[])
    with Stack(tmp_path, flower=True, env={"TOOLQ_BROKER_URL": urls["right"]}) as stack:
        reply = stack.call("calculator", expression="6 * 7")
        assert reply["result"]["result"] == 42
        eventually(lambda: stack.flower(f"/api/task/info/{reply['id']}").status_code == 200)
        assert stack.flower("/api/queues/length").status_code == 200


@pytest.mark.parametrize("wrong", ["another authority", "the system's authorities", "another name"])
async def test_both_clients_refuse_a_wrong_certificate(urls, wrong):
    """Celery's is the one with which workers fetch and Flower listens."""
    ours = Connection(urls[wrong])
    with pytest.raises(BrokerUnavailable):
        await ours.open()
    await ours.close()
    with (
        celery_app(urls[wrong]).connection() as celerys,
        pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"),
    ):
        celerys.ensure_connection(max_retries=0)


def test_a_missing_file_is_named(urls):
    with pytest.raises(ConfigError, match="ssl_ca_certs: no such file"):
        Connection(urls["right"] + ".missing")


def test_checking_cannot_be_switched_off(urls):
    with pytest.raises(ConfigError, match="must look like"):
        Connection(urls["right"] + "&ssl_cert_reqs=none")
