"""What is known about each embedding model."""

from dataclasses import dataclass

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_OPENAI = "openai:"


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    threshold: float = 0
    """Unrelated texts mostly score below it. Models differ so much that no guess is safe."""
    chunk_bytes: int = 800
    """UTF-8 bytes follow tokens far better than characters do, across Chinese and English."""

    @property
    def name_at_openai(self) -> str | None:
        return self.name.removeprefix(_OPENAI) if self.name.startswith(_OPENAI) else None


_KNOWN = (
    Model(DEFAULT_MODEL, threshold=0.25, chunk_bytes=300),  # It reads only 128 tokens.
    Model("sentence-transformers/all-MiniLM-L6-v2", threshold=0.25),
    Model("Xenova/all-MiniLM-L6-v2", threshold=0.25),
    Model("openai:text-embedding-3-small", threshold=0.25, chunk_bytes=1600),
    Model("openai:text-embedding-3-large", threshold=0.25, chunk_bytes=1600),
    Model("openai:text-embedding-ada-002", threshold=0.7, chunk_bytes=1600),
)


def model_named(name: str) -> Model:
    if name.lower() == "openai":
        name = "text-embedding-3-small"
    if name.startswith("text-embedding-"):
        name = _OPENAI + name
    return next((model for model in _KNOWN if model.name.lower() == name.lower()), Model(name))
