from functools import partial

import pytest

from tests.tool_plugins.providers.setups import Connected
from tests.tool_plugins.providers.stand_ins.server import Server


@pytest.fixture(scope="package")
def server():
    with Server() as server:
        yield server


@pytest.fixture
def connect(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return partial(Connected, server)
