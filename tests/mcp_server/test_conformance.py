"""The MCP project's conformance suite, against `plugins/conformance.py`."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.mcp_server.client import HANDSHAKE, STATELESS
from tests.support.api import KEY
from tests.support.npm import npm_install
from toolq_cli.stack.programs import node_programs

SUITE = "@modelcontextprotocol/conformance"
SUITE_VERSION = "0.2.0-alpha.12"  # The 0.1 releases don't know the stateless revision.
OURS = ("server-initialize", "tools-")
HOW_MANY_PASS = {HANDSHAKE: 9, STATELESS: 8}
CANNOT_APPLY = {
    HANDSHAKE: {
        "tools-call-elicitation",  # A tool can't ask the client's user,
        "tools-call-sampling",  # nor the client's model.
        "tools-call-with-logging",  # A client's log level would need a session.
    },
    STATELESS: set(),
}


@pytest.fixture(scope="module")
def suite(pytestconfig):
    package = npm_install(pytestconfig.cache, SUITE, SUITE_VERSION)
    with_key = Path(__file__).with_name("with_key.mjs")
    return [node_programs() / "node", "--import", with_key, package / "dist" / "index.js"]


def checks_by_scenario(folder):
    """The suite writes `server-<scenario>-<time>/checks.json`."""
    return {
        path.parent.name.removeprefix("server-").rsplit("-", 6)[0]: json.loads(path.read_text())
        for path in folder.glob("*/checks.json")
    }


def has_passed(checks):
    return {check["status"] for check in checks} - {"INFO"} == {"SUCCESS"}


@pytest.mark.slow
def test_the_initialize_and_tools_scenarios_pass(suite, site, revision, tmp_path):
    # One run of them all is far quicker than a run for each of ours.
    options = ["--url", f"{site.url}/mcp", "--spec-version", revision, "--output-dir", tmp_path]
    subprocess.run([*suite, "server", *options], env={"TOOLQ_API_KEY": KEY}, timeout=120)

    ran = checks_by_scenario(tmp_path)
    ours = {name: checks for name, checks in ran.items() if name.startswith(OURS)}
    failed = {name: checks for name, checks in ours.items() if not has_passed(checks)}
    assert failed.keys() == CANNOT_APPLY[revision], failed
    assert len(ours) - len(failed) == HOW_MANY_PASS[revision]
