import secrets
from contextlib import AsyncExitStack, aclosing

import pytest

from tests.knowledge.stand_ins import Embeddings
from tests.support.stack import Stack, write_config
from tool_plugins.knowledge_base.library import Library
from tool_plugins.knowledge_base.settings import KnowledgeSettings
from toolq_cli.data_folder import DataFolder
from toolq_cli.knowledge.access import URL_VARIABLE, role_url

NOSY_PLUGIN = '''
import os
from toolq import tool

@tool
def environment() -> dict:
    """Tells its environment."""
    return dict(os.environ)
'''


@pytest.fixture(scope="package")
def stack(tmp_path_factory, model):
    """With the defaults, but for a smaller model."""
    folder = tmp_path_factory.mktemp("knowledge")
    (folder / "server-tools").mkdir()
    (folder / "server-tools" / "nosy.py").write_text(NOSY_PLUGIN)
    section = {"EmbeddingModel": "Xenova/all-MiniLM-L6-v2"}
    write_config(folder, tools={"KnowledgeBase": section}, PluginDirs=["server-tools"])
    with Stack(folder, env={"OPENAI_BASE_URL": model.base_url}) as stack:
        yield stack


@pytest.fixture
def role(stack, monkeypatch):
    """The URL that the stack hands to the plugin, which this process now has too."""
    url = role_url(stack.database, DataFolder(stack.folder / ".toolq"))
    monkeypatch.setenv(URL_VARIABLE, url)
    return url


@pytest.fixture(scope="package")
def embeddings():
    with Embeddings() as server:
        yield server


@pytest.fixture
def section(embeddings):
    """For a new collection, with the stand-in's embeddings."""
    return {
        "Collection": f"test_{secrets.token_hex(4)}",
        "EmbeddingModel": "openai",
        "BaseUrl": f"{embeddings.url}/v1",
        "ApiKey": embeddings.key,
    }


@pytest.fixture
async def open_library(role, section):
    """Its keywords are changes to `section`."""
    async with AsyncExitStack() as opened:

        def open_library(**changes):
            library = Library(KnowledgeSettings.model_validate(section | changes))
            opened.push_async_exit(aclosing(library))
            return library

        yield open_library
