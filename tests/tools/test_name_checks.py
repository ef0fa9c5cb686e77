"""A misspelt name in the config must not leave a tool unrestricted."""

import pytest

from toolq.config import Config
from toolq.errors import ConfigError
from toolq.records.catalog import Entry
from workers.exclusion_check import find_unmatched_exclusions
from workers.inspection import Inspection
from workers.policy_check import PolicyCheck
from workers.runtime.formats import Format
from workers.sources import Source, find_sources

FUNCTIONS = "def read_page() -> None: ...\ndef delete_page() -> None: ..."
SERVER = Source(name="wiki", format=Format.MCP, target={}, prefix="wiki_")
PACKAGE = Source(name="shop", format=Format.ENTRY_POINT, target="shop:")


def create_entry(name):
    return Entry(
        name=name, description="", parameters={}, plugin="", version="", home_pool="default"
    )


def find_problems(key, broken, **tool_system):
    config = Config.model_validate({"Tools": {key: {"AdminOnly": True}}, "ToolSystem": tool_system})
    entries = [create_entry("refund"), *broken.entries]
    return list(PolicyCheck(config, "default", entries, [broken]).problems())


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("Delete_*", []),
        ("wiki_delete_*", ["delete_page"]),
        ("delte_*", ["delete_page"]),
        ("delete-page", ["delete_page"]),
        ("wiki_page_purge_*", ["page.purge"]),
        ("drop_*", [None]),
    ],
)
def test_an_exclusion_that_matches_nothing_is_found(glob, expected):
    server = {"Url": "http://127.0.0.1:1", "Exclude": [glob]}
    config = Config.model_validate({"ToolSystem": {"McpServers": {"wiki": server}}})
    [source] = [found for found in find_sources(config, "default", []) if found.name == "wiki"]
    unmatched = find_unmatched_exclusions(source, ["read_page", "delete_page", "page.purge"])
    assert [name for _, name in unmatched] == expected


async def test_a_misspelt_exclusion_stops_a_worker_and_an_unused_one_is_a_warning(start_worker):
    def start(*globs):
        functions = [{"Path": "pages.py", "Exclude": list(globs)}]
        return start_worker({"pages.py": FUNCTIONS}, PythonFunctions=functions)

    with pytest.raises(ConfigError, match=r"PythonFunctions.0.Exclude: .* mean delete_page\?"):
        await start("delete_pgae")
    worker = await start("DELETE_*", "debug_*")
    assert "read_page" in worker.entries and "delete_page" not in worker.entries
    assert "'debug_*' matches no tool" in worker.discovery.find_warnings()[-1]


@pytest.mark.parametrize(
    ("source", "loaded", "key", "is_error"),
    [
        (SERVER, [], "wiki_anything", False),
        (SERVER, ["wiki_delete"], "wiki_invalid", False),
        (SERVER, ["wiki_delete"], "wiki_delet", True),
        (PACKAGE, [], "checkout", False),
        (PACKAGE, [], "refnd", True),
    ],
)
def test_a_broken_plugin_excuses_only_policies_that_may_be_its_own(source, loaded, key, is_error):
    entries = list(map(create_entry, loaded))
    broken = Inspection(source=source, entries=entries, failed_names=["invalid"] if loaded else [])
    assert bool(find_problems(key, broken)) == is_error


def test_a_broken_file_excuses_only_whole_names(tmp_path):
    (path := tmp_path / "broken.py").write_text("def list_refunds(")
    source = Source(name=path.name, format=Format.PYTHON, target=str(path), path=path)
    assert not find_problems("ListRefunds", Inspection(source=source))
    assert find_problems("refunds", Inspection(source=source))


def test_a_disabled_server_does_not_excuse_the_policies_of_one_with_a_longer_name():
    url = {"Url": "http://127.0.0.1:1"}
    servers = {"crm": {**url, "Enabled": False}, "crm_admin": url}
    assert not find_problems("crm_delete", Inspection(source=SERVER), McpServers=servers)
    assert find_problems("crm_admin_delet", Inspection(source=SERVER), McpServers=servers)
