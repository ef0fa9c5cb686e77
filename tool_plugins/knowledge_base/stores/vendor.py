"""Makes a store of a vendor's blocking client."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol
from uuid import UUID

from filelock import FileLock

from tool_plugins._providers import failures
from tool_plugins._providers.redaction import Redactor
from toolq import ToolError

from ..records import Match, Vector
from ..settings import KnowledgeSettings
from .store import WrongShape, dimensions_of

TIMEOUT_SECONDS = 20


class Client(Protocol):
    def shape(self) -> tuple[int | None, str] | None:
        """The collection's dimensions, if it tells them, and its metric. None if there is none."""

    def create(self, dimensions: int) -> None: ...

    def upsert(self, vectors: Mapping[str, Vector]) -> None: ...

    def nearest(self, vector: Vector, limit: int) -> list[tuple[str, float]]: ...

    def delete(self, ids: list[str]) -> None: ...

    def close(self) -> None: ...


class VendorStore:
    def __init__(
        self, connect: Callable[[KnowledgeSettings], Client], settings: KnowledgeSettings
    ) -> None:
        self._connect = connect
        self._settings = settings
        self._kept: Client | None = None

    async def add(self, vectors: Mapping[UUID, Vector]) -> None:
        def add(client: Client) -> None:
            _prepare(client, dimensions_of(vectors))
            client.upsert({str(chunk): vector for chunk, vector in vectors.items()})

        await self._ask(add)

    async def nearest(self, vector: Vector, limit: int) -> list[Match]:
        found = await self._ask(lambda client: client.nearest(vector, limit))
        try:
            return [Match(UUID(chunk), score) for chunk, score in found]
        except ValueError:
            raise ToolError(
                f"The collection {self._settings.collection} holds vectors that toolq didn't add. "
                "Name a Collection of toolq's own."
            ) from None

    async def delete(self, chunks: Sequence[UUID]) -> None:
        def delete(client: Client) -> None:
            if client.shape():
                client.delete(list(map(str, chunks)))

        await self._ask(delete)

    async def close(self) -> None:
        if self._kept:
            self._kept.close()

    async def _ask[Answer](self, request: Callable[[Client], Answer]) -> Answer:
        def ask() -> Answer:
            with self._client() as client:
                return request(client)

        try:
            return await asyncio.to_thread(ask)
        except ToolError:
            raise
        except Exception as error:  # A client lets those of HTTP, gRPC and files through too.
            name = f"{self._settings.vector_store.title()} at {self._settings.endpoint}"
            detail = Redactor(self._settings.keys).in_error(str(error) or type(error).__name__)
            raise _kind_of(error)(name, detail) from None

    @contextmanager
    def _client(self) -> Iterator[Client]:
        if self._settings.is_store_remote:
            self._kept = self._kept or self._connect(self._settings)
            yield self._kept
        else:
            # Only one process may have the files open, and both workers and `toolq kb` need them.
            lock = FileLock(f"{Path(self._settings.endpoint)}.lock")
            with lock, closing(self._connect(self._settings)) as client:
                yield client


def _kind_of(error: Exception) -> failures.Kind:
    if getattr(error, "reason", None) == "MONTHLY_LIMIT_EXCEEDED":  # Pinecone's, with a 429.
        return failures.QuotaSpent
    if hasattr(error, "retry_after_s"):  # Qdrant's 429, which has no status.
        return failures.Throttled
    kind = failures.kind_of_status(getattr(error, "status_code", None) or 500)
    # A store is never sent the query, so other arguments would not help.
    return failures.BadSetup if kind is None or kind is failures.BadRequest else kind


def _prepare(client: Client, dimensions: int) -> None:
    if not (shape := client.shape()):
        client.create(dimensions)
    elif shape[0] not in (dimensions, None) or shape[1].lower() != "cosine":
        raise WrongShape(f"{shape[0]} dimensions and {shape[1].lower()}", dimensions)
