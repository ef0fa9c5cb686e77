"""A search of the knowledge base, as one HTTP call through the whole stack.

    python -m bench.knowledge [CHUNKS]

The embeddings come from a stand-in on loopback, whose round trip is counted too.
"""

import asyncio
import json
import os
import random
import statistics
import sys
import time
from contextlib import aclosing
from itertools import accumulate

from bench.common import Connection, running
from tests.knowledge.stand_ins import Embeddings
from tool_plugins.knowledge_base.library import Library
from tool_plugins.knowledge_base.records import Chunk
from tool_plugins.knowledge_base.settings import KnowledgeSettings
from toolq_cli.data_folder import DataFolder
from toolq_cli.knowledge.access import URL_VARIABLE, role_url

CHUNKS = int(sys.argv[1]) if sys.argv[1:] else 100_000
CHUNKS_PER_FILE = 100
QUERIES = 300
WORDS = [f"word{number}" for number in range(30_000)]
ZIPF = list(accumulate(1 / rank for rank in range(50, 50 + len(WORDS))))
chance = random.Random(1)


def file_on_one_topic() -> list[Chunk]:
    """Half of each chunk's words are the file's own, so vectors cluster as real ones do."""
    topic = chance.sample(WORDS, 60)
    mixes = (
        chance.sample(topic, 30) + chance.choices(WORDS, cum_weights=ZIPF, k=30)
        for _ in range(CHUNKS_PER_FILE)
    )
    return [Chunk(text=" ".join(words)) for words in mixes]


async def fill(section: dict[str, str], files: list[list[Chunk]]) -> None:
    async with aclosing(Library(KnowledgeSettings.model_validate(section))) as library:
        for number, chunks in enumerate(files):
            await library.add(f"{number}.txt", chunks)


def search(connection: Connection, chunk: Chunk) -> tuple[float, bool]:
    """With twelve of its words. Gives the milliseconds, and whether it was among the hits."""
    call = {"arguments": {"query": " ".join(chance.sample(chunk.text.split(), 12))}}
    began = time.perf_counter()
    reply = connection.post("/v1/tools/knowledge_base/calls", call).read()
    took = (time.perf_counter() - began) * 1000
    return took, any(hit["text"] == chunk.text for hit in json.loads(reply)["result"]["results"])


def measure(section: dict[str, str], files: list[list[Chunk]]) -> None:
    with running(tools={"KnowledgeBase": section}) as stack:
        os.environ[URL_VARIABLE] = role_url(stack.database, DataFolder(stack.folder / ".toolq"))
        began = time.perf_counter()
        asyncio.run(fill(section, files))
        filling = time.perf_counter() - began
        connection = Connection(stack.port)
        sought = [chance.choice(chance.choice(files)) for _ in range(1 + QUERIES)]
        _, *searches = (search(connection, chunk) for chunk in sought)  # The first starts a host.
    times, found = zip(*searches, strict=True)
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(
        f"{section['Type']}: {sum(map(len, files)):,} chunks added in {filling:.0f} s; "
        f"p50 {median:.1f} ms, p95 {slow:.1f} ms; "
        f"{statistics.mean(found):.0%} found",
        flush=True,
    )


with Embeddings() as server:
    files = [file_on_one_topic() for _ in range(CHUNKS // CHUNKS_PER_FILE)]
    remote = {"EmbeddingModel": "openai", "BaseUrl": f"{server.url}/v1", "ApiKey": server.key}
    measure({"Type": "vector", **remote}, files)
    measure({"Type": "keyword"}, files)
