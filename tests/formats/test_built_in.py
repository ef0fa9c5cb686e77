"""Which built-in tools a pool loads, and what becomes of one that can't work."""

import asyncio
import importlib.util
import sys

import pytest

from tests.formats.conftest import write_files
from tests.support.stack import write_config
from toolq.config import load_config
from workers.discovery import Discovery
from workers.hosts.launcher import Launcher
from workers.sources import find_sources

FORECASTS = """
from pydantic import field_validator
from toolq import LeftOut, Settings, tool

class Chosen(Settings):
    provider: str = "sky"

    @field_validator("provider")
    @classmethod
    def _in_service(cls, provider):
        if provider == "almanac":
            raise LeftOut("almanac has closed: write Provider: sky")
        return provider

@tool
def weather(settings: Chosen): ...

@tool
def tides(): ...
"""


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Gives a config, in a toolq whose only built-in plugin is the one above."""
    write_files(tmp_path, {"ours/__init__.py": "", "ours/weather/__init__.py": FORECASTS})
    spec = importlib.util.spec_from_file_location("tool_plugins", tmp_path / "ours/__init__.py")
    monkeypatch.setitem(sys.modules, "tool_plugins", importlib.util.module_from_spec(spec))

    def configure(tools, **config):
        write_config(tmp_path, PluginDirs=None, tools=tools, pools={"other": {}}, **config)
        return load_config(tmp_path / "toolq.yaml")

    return configure


def toolbox_of(config):
    async def look():
        async with Launcher(config, "default", config.folder / ".toolq") as launcher:
            return await Discovery(config, "default", launcher).run()

    return asyncio.run(look())


@pytest.mark.parametrize(
    ("tools", "pools"),
    [
        ({}, []),
        ({"Weather": None}, ["default"]),
        ({"weather": {"Pool": "other"}}, ["other"]),
        ({"Weather": {"Enabled": False}}, []),
    ],
)
def test_only_the_pool_that_a_section_names_loads_the_tool(configure, tools, pools):
    config = configure(tools)
    assert [pool for pool in config.pools if find_sources(config, pool, [])] == pools


def test_the_section_of_a_chain_turns_no_tool_on(configure):
    chain = {"Description": "d", "Steps": [{"Tool": "tides"}]}
    config = configure({"weather": {"AdminOnly": True}}, Chains={"weather": chain})
    assert find_sources(config, "default", []) == []


def test_a_section_that_is_off_is_no_mistake(configure):
    assert toolbox_of(configure({"Weather": {"Enabled": False, "ApiKey": "${UNSET}"}})).tools == {}


def test_a_tool_that_cannot_work_is_left_out_and_the_rest_are_served(configure):
    toolbox = toolbox_of(configure({"Weather": {"Provider": "almanac"}}))
    [error] = toolbox.errors
    assert error.message.endswith("Tools.Weather: almanac has closed: write Provider: sky")
    assert list(toolbox.tools) == list(toolbox.tools["tides"].kind.plugin.settings) == ["tides"]


@pytest.mark.parametrize("name", ["weather", "Weather"])
def test_a_users_tool_takes_the_name_and_the_section(configure, tmp_path, name):
    mine = f"from toolq import tool\n@tool\ndef {name}(): ..."
    write_files(tmp_path, {"server-tools/mine.py": mine})
    toolbox = toolbox_of(configure({"Weather": {"MaxCallsPerDay": 1}}))
    assert {name: tool.entry.plugin for name, tool in toolbox.tools.items()} == {name: "mine.py"}
    assert toolbox.errors == []


def test_a_replaced_tool_is_not_even_loaded(configure, tmp_path):
    mine = "from toolq import tool\n@tool\ndef weather(): ..."
    theirs = f"open('loaded', 'w')\n{FORECASTS}"
    write_files(tmp_path, {"server-tools/mine.py": mine, "ours/weather/__init__.py": theirs})
    assert list(toolbox_of(configure({"Weather": None})).tools) == ["weather"]
    assert not (tmp_path / "loaded").exists()


def test_a_built_in_tool_does_not_stand_in_for_a_broken_plugin(configure, tmp_path):
    write_files(tmp_path, {"server-tools/weather.py": "import no_such_module"})
    toolbox = toolbox_of(configure({"Weather": {"ApiKey": "for another service"}}))
    assert (toolbox.tools, [error.plugin for error in toolbox.errors]) == ({}, ["weather.py"])
