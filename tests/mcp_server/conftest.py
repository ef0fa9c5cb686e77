from functools import partial
from pathlib import Path

import pytest

from tests.mcp_server.client import HANDSHAKE, STATELESS, connected
from tests.support.stack import Stack, write_config


@pytest.fixture(scope="package")
def site(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("mcp")
    write_config(
        folder,
        model={"BaseUrl": model.base_url, "Name": model.name},
        tools={
            "staff_only": {"AllowedGroups": ["staff"]},
            "once_a_day": {"MaxCallsPerUserPerDay": 1},
        },
        PluginDirs=[str(Path(__file__).with_name("plugins"))],
    )
    with Stack(folder) as stack:
        yield stack
    assert "Traceback" not in stack.daemon.output


@pytest.fixture(params=[STATELESS, HANDSHAKE])
def revision(request):
    return request.param


@pytest.fixture
def connect(site, revision):
    return partial(connected, site, revision)
