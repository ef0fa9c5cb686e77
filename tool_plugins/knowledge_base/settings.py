"""`Tools.KnowledgeBase` in the config."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tool_plugins._providers.settings import NO_KEY, AnyCase, Key, ProviderSettings
from toolq import LeftOut

from .models import DEFAULT_MODEL, Model, model_named

_CLIENT_MODULES = {"qdrant": "qdrant_client", "pinecone": "pinecone", "milvus": "pymilvus"}


class KnowledgeSettings(ProviderSettings):
    """`ApiKey` and `BaseUrl` are for the embeddings server alone."""

    type: Annotated[Literal["vector", "keyword"], AnyCase] = "vector"
    collection: str = Field(default="knowledge", pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,47}$")
    max_results: int = Field(default=5, ge=1, le=50)
    score_threshold: float | None = Field(default=None, ge=0, le=1)
    chunk_bytes: int | None = Field(default=None, ge=100, le=8000)

    embedding_model: str = Field(default=DEFAULT_MODEL, min_length=1)
    model_cache: Path = Path("~/.cache/toolq/models")

    vector_store: Annotated[Literal["pgvector", "qdrant", "pinecone", "milvus"], AnyCase] = (
        "pgvector"
    )
    endpoint: str = ""
    store_api_key: Key = NO_KEY
    vector_field: str | None = None
    """That of a Pinecone document index."""

    @property
    def model(self) -> Model:
        return model_named(self.embedding_model)

    @property
    def store_key(self) -> str:
        return self.store_api_key.get_secret_value()

    @property
    def is_store_remote(self) -> bool:
        return self.endpoint.startswith(("http://", "https://"))

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.type == "vector":
            self._check_model()
            if self.vector_store != "pgvector":
                self._check_endpoint()
                self._check_client()
            elif self.endpoint and "vector_store" not in self.model_fields_set:
                raise ValueError("Endpoint needs a VectorStore: qdrant, pinecone or milvus")
        return self

    def _check_model(self) -> None:
        if self.base_url and not self.model.name_at_openai:
            raise ValueError("with a BaseUrl, write EmbeddingModel as openai:NAME")
        if self.model.name_at_openai and not self.base_url:
            self.require("api_key", by="an EmbeddingModel at OpenAI")

    def _check_endpoint(self) -> None:
        if "@" in self.endpoint and self.is_store_remote:
            raise ValueError("Endpoint must hold no password: put that in StoreApiKey")
        is_path = ":" not in self.endpoint
        is_local, wanted = {
            "qdrant": (
                is_path and self.endpoint.startswith((".", "/")),
                "a URL such as http://localhost:6333, or a folder such as ./qdrant",
            ),
            "milvus": (
                is_path and self.endpoint.endswith(".db"),
                "a URL such as http://localhost:19530, or a path that ends in .db",
            ),
            "pinecone": (False, "the index's own host, with https:// before it"),
        }[self.vector_store]
        if not (is_local or self.is_store_remote):
            raise ValueError(f"for {self.vector_store}, Endpoint must be {wanted}")
        if self.vector_store == "milvus" and "-" in self.collection:
            raise ValueError("Milvus allows no hyphen in a Collection")
        if self.vector_store == "pinecone" and not self.store_key:
            raise LeftOut("write Pinecone's key as StoreApiKey: ApiKey is only for the embeddings")

    def _check_client(self) -> None:
        store = self.vector_store
        if not find_spec(_CLIENT_MODULES[store]):
            raise LeftOut(
                f"the extra toolq[{store}] isn't installed: "
                f"run `pip install '.[{store}]'` in toolq's checkout"
            )
