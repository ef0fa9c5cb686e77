import base64
import json
import shutil
from pathlib import Path

import pytest

from tests.support.npm import npm_install
from tests.support.processes import free_port
from tests.support.stack import Stack

EXAMPLES = Path(__file__).parents[2] / "examples" / "clients"


@pytest.fixture(scope="package")
def site(tmp_path_factory, model):
    """A stack in a copy of the examples' folder, with their config and tools."""
    folder = tmp_path_factory.mktemp("clients")
    left_out = shutil.ignore_patterns(".toolq", "node_modules")
    shutil.copytree(EXAMPLES, folder, ignore=left_out, dirs_exist_ok=True)
    env = {
        "OPENAI_BASE_URL": model.base_url,
        "MODEL": model.name,
        "WEBHOOK_PORT": str(free_port()),
        "WEBHOOK_SECRET": f"whsec_{base64.b64encode(b'a secret for the tests').decode()}",
    }
    with Stack(folder, env=env) as stack:
        yield stack
    assert "Traceback" not in stack.daemon.output


@pytest.fixture(scope="package")
def shop(site):
    """The environment of the one service that has a webhook."""
    key = site.toolq("keys", "create", "shop").stdout.strip()
    return {**site.env, "TOOLQ_URL": f"{site.url}/v1", "TOOLQ_KEY": key}


@pytest.fixture(scope="package")
def javascript(site, pytestconfig):
    """The folder of the JavaScript examples, with the `openai` package that they pin."""
    folder = site.folder / "javascript"
    version = json.loads((folder / "package.json").read_text())["dependencies"]["openai"]
    package = npm_install(pytestconfig.cache, "openai", version)
    (folder / "node_modules").symlink_to(package.parent)
    return folder


@pytest.fixture
def ran(site):
    """Gives the tools whose calls have succeeded since the test began."""
    query = "SELECT id, tool FROM tool_calls WHERE outcome = 'ok'"
    before = {call["id"] for call in site.sql(query)}
    return lambda: sorted(call["tool"] for call in site.sql(query) if call["id"] not in before)
