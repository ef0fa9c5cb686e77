import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.knowledge.samples import add, sources
from tests.support.api import sql
from tool_plugins.knowledge_base.records import Chunk
from toolq import InvalidArguments, ToolError
from toolq.plugin.usage import usage_handler


async def test_an_empty_result_says_why(open_library):
    library = open_library(ScoreThreshold=0.9)
    assert "is empty" in (await library.search("tea")).note
    await add(library, "tea", "green tea stays fresh")
    findings = await library.search("green tea")
    assert not findings.hits and "ScoreThreshold is 0.9" in findings.note


async def test_a_blank_query_is_refused(open_library):
    with pytest.raises(InvalidArguments):
        await open_library().search(" \n")


@pytest.mark.parametrize("change", [{"EmbeddingModel": "openai:another"}, {"Type": "keyword"}])
async def test_a_changed_model_is_noticed(open_library, change):
    await add(open_library(), "tea", "green tea")
    changed = open_library(**change)
    for attempt in (changed.search("tea"), add(changed, "more", "black tea")):
        with pytest.raises(ToolError, match=r"was built with .*text-embedding-3-small"):
            await attempt
    assert await sources(open_library(EmbeddingModel="text-embedding-3-small"), "tea") == ["tea"]


async def test_writers_at_once_leave_one_whole_version(open_library):
    versions = [[f"tea {writer}", f"tea again {writer}"] for writer in "abcd"]
    await asyncio.gather(*(add(open_library(), "tea", *pages) for pages in versions))
    hits = (await open_library().search("tea")).hits
    assert [hit.text for hit in hits] in versions


async def test_a_writer_whose_draft_is_swept_away_keeps_the_last_version(open_library, role):
    """As by the next writer, if a server has closed the idle connection that held the turn."""
    library = open_library()
    await add(library, "tea", "green tea")

    def sweep(_):
        with ThreadPoolExecutor() as thread:
            thread.submit(sql, role, "DELETE FROM kb_documents WHERE NOT is_live").result()

    with pytest.raises(ToolError, match="tea is not added"):
        await library.add("tea", [Chunk(text="black tea")], sweep)
    assert [hit.text for hit in (await library.search("tea")).hits] == ["green tea"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ApiKey": "sk-stand-in-wrong"}, "denied access"),
        ({"EmbeddingModel": "openai:spent"}, "no quota"),
        ({"EmbeddingModel": "openai:busy"}, "too many requests"),
        ({"EmbeddingModel": "openai:missing"}, "No such model"),
    ],
)
async def test_failures_of_the_embeddings_server_are_told_apart(open_library, change, cause):
    with pytest.raises(ToolError, match=cause) as caught:
        await add(open_library(**change), "tea", "green tea")
    assert "sk-stand-in" not in str(caught.value)


async def test_a_server_that_gives_no_vectors_is_named(open_library, embeddings):
    with pytest.raises(ToolError, match="lacks the expected fields"):
        await add(open_library(BaseUrl=embeddings.url), "tea", "green tea")


async def test_the_environments_key_goes_to_no_other_server(open_library, embeddings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", embeddings.key)
    with pytest.raises(ToolError, match="denied access"):
        await add(open_library(ApiKey=""), "tea", "green tea")


async def test_the_remote_embedder_reports_the_tokens_of_a_query(open_library):
    library, reports = open_library(), []
    await add(library, "tea", "green tea")
    with usage_handler.set(reports.append):
        await sources(library, "is tea green")
    [_, report] = reports
    assert not report.is_estimate
    assert (report.model, report.input_tokens) == ("text-embedding-3-small", 3)
