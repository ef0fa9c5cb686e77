"""Workers of one pool with two versions of a plugin."""

import signal

import pytest

from tests.managed.visits import Crowd
from tests.support.stack import write_config
from tests.support.waiting import eventually

EDITION = {"edition": {"Pool": "rolling"}}
PLUGIN = '''
from toolq import tool

@tool
async def edition() -> str:
    """{0}"""
    return "{0}"
'''

pytestmark = pytest.mark.slow


def start_worker(site, folder):
    """Its plugin's description and result are the folder's name."""
    (folder / "server-tools").mkdir(parents=True)
    (folder / "server-tools" / "edition.py").write_text(PLUGIN.format(folder.name))
    write_config(folder, pools={"rolling": None}, tools=EDITION, PluginDirs=None)
    worker = site.start("worker", "--pool", "rolling", "--config", folder / "toolq.yaml")
    eventually(lambda: worker.says("pool rolling serves"))
    return worker


def test_both_versions_answer_and_the_catalog_settles_on_the_one_that_stays(site, tmp_path):
    api, answers = site.pooled, []

    def listed():
        return api.tools().get("edition", {}).get("description")

    start_worker(site, tmp_path / "new")
    eventually(lambda: listed() == "new")
    # The worst order: an old worker is started again after the new one, and publishes last.
    old = start_worker(site, tmp_path / "old")
    eventually(lambda: listed() == "old")
    with Crowd(*[lambda: answers.append(api.result("edition"))] * 2):
        eventually(lambda: set(answers) == {"old", "new"})
        assert old.stop(signal.SIGTERM) == 0
        eventually(lambda: listed() == "new")
    assert answers[-1] == "new"
