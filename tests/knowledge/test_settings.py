import sys

import pytest
from pydantic import ValidationError

from tool_plugins.knowledge_base.settings import KnowledgeSettings
from toolq import LeftOut
from toolq_cli.checkup import check_everything

FULL_SECTION = """
Tools:
  KnowledgeBase:
    Enabled: true
    Type: "vector"
    VectorStore: "qdrant"
    Endpoint: "http://localhost:6333"
    Collection: "knowledge"
    EmbeddingModel: "openai"
    ApiKey: "your_api_key"
    MaxResults: 5
    ScoreThreshold: 0.7
"""


def test_a_section_for_qdrant_and_openai_loads_with_neither_at_hand(tmp_path):
    (tmp_path / "toolq.yaml").write_text(FULL_SECTION)
    report = check_everything(tmp_path / "toolq.yaml", tmp_path / ".toolq")
    assert not report.problems and "knowledge_base" in report.tools


@pytest.mark.parametrize(
    ("store", "module"),
    [("qdrant", "qdrant_client"), ("pinecone", "pinecone"), ("milvus", "pymilvus")],
)
def test_a_missing_extra_says_what_to_install(monkeypatch, store, module):
    monkeypatch.setitem(sys.modules, module, None)
    section = {"VectorStore": store, "Endpoint": "http://127.0.0.1:1", "StoreApiKey": "key"}
    with pytest.raises(LeftOut, match=rf"pip install '\.\[{store}\]'"):
        KnowledgeSettings.model_validate(section)
    assert KnowledgeSettings.model_validate(section | {"Type": "Keyword"}).type == "keyword"


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"EmbeddingModel": "openai"}, "needs ApiKey"),
        ({"BaseUrl": "http://127.0.0.1:1"}, "openai:NAME"),
        ({"Endpoint": "http://127.0.0.1:1"}, "needs a VectorStore"),
        ({"VectorStore": "qdrant", "Endpoint": "localhost:6333"}, "must be a URL"),
        ({"VectorStore": "milvus"}, "ends in .db"),
        ({"VectorStore": "milvus", "Endpoint": "http://ann:pw@127.0.0.1:1"}, "no password"),
        ({"VectorStore": "milvus", "Endpoint": "a.db", "Collection": "a-b"}, "no hyphen"),
        ({"VectorStore": "pinecone", "Endpoint": "http://127.0.0.1:1", "ApiKey": "k"}, "StoreApi"),
        ({"Collection": 'a"b'}, "Collection"),
    ],
)
def test_settings_that_cant_work_say_why(section, cause):
    with pytest.raises((ValidationError, LeftOut), match=cause):
        KnowledgeSettings.model_validate(section)
