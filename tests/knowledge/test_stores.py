"""One suite for every vector store."""

import asyncio
from functools import partial
from uuid import uuid4

import pytest

from tests.knowledge.samples import add, sources
from tests.knowledge.stand_ins import Embeddings, PineconeIndex, vector_of
from tests.support.processes import free_port
from tool_plugins.knowledge_base.database import Database
from tool_plugins.knowledge_base.records import Chunk
from tool_plugins.knowledge_base.settings import KnowledgeSettings
from tool_plugins.knowledge_base.stores import store_for
from toolq import ToolError

LARGE = "openai:text-embedding-3-large"


def pinecone(index, **more):
    return {"VectorStore": "pinecone", "Endpoint": index.url, "StoreApiKey": index.key, **more}


@pytest.fixture(params=["pgvector", "qdrant", "milvus", "pinecone", "pinecone documents"])
def store(request, tmp_path):
    """Its settings."""
    name, _, field = request.param.partition(" ")
    if name == "pinecone":
        with PineconeIndex(field=field or None) as index:
            yield pinecone(index, VectorField=field or None)
    else:
        yield {"VectorStore": name, "Endpoint": str(tmp_path / "store.db")}


@pytest.fixture
def open_store(open_library, store):
    return partial(open_library, **store)


@pytest.fixture
def stored_vectors(section, store):
    async def count():
        database = Database()
        raw = store_for(KnowledgeSettings.model_validate(section | store), database)
        try:
            return len(await raw.nearest(vector_of("tea", 384), 100))
        finally:
            await raw.close()
            await database.close()

    return count


async def test_hits_come_best_first_with_their_source_and_cosine(open_store):
    library = open_store()
    await add(library, '茶\'s "notes".pdf', "zebras gallop", "green tea", "green tea stays fresh")
    hits = (await library.search("green tea")).hits
    assert [(hit.source, hit.page, hit.text) for hit in hits] == [
        ('茶\'s "notes".pdf', 2, "green tea"),
        ('茶\'s "notes".pdf', 3, "green tea stays fresh"),
    ]
    assert [hit.score for hit in hits] == [pytest.approx(1, abs=0.002), pytest.approx(0.7, abs=0.1)]
    assert len((await open_store(MaxResults=1).search("green tea")).hits) == 1


async def test_replacing_and_removing_leave_no_vector_behind(open_store, stored_vectors):
    library = open_store()
    await add(library, "kept", "black tea")
    await add(library, "edited", "green tea", "white tea")
    await add(library, "edited", "strong coffee")
    assert await sources(library, "green tea") == ["kept"]
    assert await stored_vectors() == 2
    await library.remove(["edited"])
    assert [listing.source for listing in await library.listings()] == ["kept"]
    assert await stored_vectors() == 1


async def test_a_failed_replacement_loses_nothing(open_store, stored_vectors):
    library = open_store(MaxResults=1)
    await add(library, "tea", "green tea leaves")
    # The first batch gets into the store, where it is closer to the query than what is live.
    with pytest.raises(ToolError, match="input is invalid"):
        await add(library, "tea", *(f"green tea{'!' * n}" for n in range(100)), Embeddings.poison)
    assert [hit.text for hit in (await library.search("green tea")).hits] == ["green tea leaves"]
    await add(library, "other", "coffee")
    assert await stored_vectors() == 2


async def test_collections_are_apart(open_store, section):
    first, second = open_store(), open_store(Collection=f"{section['Collection']}_2")
    await add(first, "first", "green tea")
    await add(second, "second", "green tea")
    found = await asyncio.gather(sources(first, "tea"), sources(second, "tea"))
    assert found == [["first"], ["second"]]


async def test_a_store_of_another_size_is_refused_or_rebuilt(open_store, store):
    await add(open_store(), "tea", "green tea")
    changed = open_store(EmbeddingModel=LARGE)
    await changed.remove(["tea"])
    if store["VectorStore"] == "pgvector":
        await add(changed, "tea", "green tea")
        assert await sources(changed, "tea") == ["tea"]
    else:
        with pytest.raises(ToolError, match=r"384 dimensions .* needs 3072"):
            await add(changed, "tea", "green tea")


async def test_pinecones_limits_on_a_request_are_kept(open_library, section):
    with PineconeIndex(dimensions=3072) as index:
        library = open_library(**pinecone(index, EmbeddingModel=LARGE))
        await library.add("long", [Chunk(text=f"page {number}") for number in range(100)])
        assert len(index.namespaces[section["Collection"]]) == 100
        settings = KnowledgeSettings.model_validate(section | pinecone(index))
        raw = store_for(settings, Database())
        await raw.add({uuid4(): [-1 / 3e5] * 3072 for _ in range(30)})
        await raw.close()
        assert len(index.namespaces[section["Collection"]]) == 130


async def test_an_index_with_another_metric_is_refused(open_library):
    with PineconeIndex(metric="euclidean") as index, pytest.raises(ToolError, match="euclidean"):
        await add(open_library(**pinecone(index)), "tea", "green tea")


async def test_a_refused_key_is_named_but_not_shown(open_library):
    with PineconeIndex() as index, pytest.raises(ToolError, match="denied access") as caught:
        await add(open_library(**pinecone(index, StoreApiKey="pcsk-wrong")), "tea", "green tea")
    assert "pcsk-wrong" not in str(caught.value)


async def test_a_spent_quota_is_told_from_throttling(open_library):
    with PineconeIndex() as index, pytest.raises(ToolError, match="no quota"):
        index.is_spent = True
        await add(open_library(**pinecone(index)), "tea", "green tea")


async def test_a_store_that_is_down_is_named(open_library):
    endpoint = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(ToolError, match=f"Qdrant at {endpoint} failed .*refused"):
        await add(open_library(VectorStore="qdrant", Endpoint=endpoint), "tea", "green tea")
