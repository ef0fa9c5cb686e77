"""Files that tools have returned. Equal bytes are stored once."""

import asyncio
import hashlib

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from toolq.records.calls import Caller, Ending
from toolq.records.results import FileRef
from toolq.store.database import Database
from toolq.store.groups import RUN_OWNING_GROUP, build_group_filter
from toolq.store.schema import blobs, files, runs, tool_calls

_ADD_OR_LOCK_BLOB = insert(blobs).on_conflict_do_update(
    index_elements=["digest"], set_={"digest": blobs.c.digest}, where=sa.false()
)


async def add_files(connection: AsyncConnection, ending: Ending) -> None:
    """In the transaction that ends the call."""
    digests = [hashlib.sha256(content).digest() for content in ending.contents]
    # In one order, or two calls that return the same files could deadlock.
    for digest, content in sorted(dict(zip(digests, ending.contents, strict=True)).items()):
        await connection.execute(_ADD_OR_LOCK_BLOB, {"digest": digest, "content": content})
    for file, digest in zip(ending.result.files, digests, strict=True):
        row = {"id": file.id, "media_type": file.media_type, "name": file.name, "digest": digest}
        await connection.execute(files.insert(), {**row, "call_id": ending.hold.id})


async def drop_unused_blobs(connection: AsyncConnection, digests: list[bytes]) -> None:
    among = blobs.c.digest.in_(digests)
    # A statement of its own, so that the next sees any file that was being added.
    locking = sa.select(blobs.c.digest).where(among).order_by(blobs.c.digest).with_for_update()
    await connection.execute(locking)
    await connection.execute(
        blobs.delete().where(among, ~sa.exists().where(files.c.digest == blobs.c.digest))
    )


class FileStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._turns = asyncio.Semaphore(2)  # Large reads must not take every connection.

    async def read(self, file_id: str, reader: Caller | None) -> tuple[FileRef, bytes] | None:
        """None if it belongs to another service, or to another user or group than `reader` names.

        With no reader it may be anyone's.
        """
        query = (
            sa.select(files.c.media_type, files.c.name, blobs.c.content)
            .select_from(files.join(blobs).join(tool_calls))
            .where(files.c.id == file_id)
        )
        if reader:
            query = query.where(tool_calls.c.service == reader.service)
        if reader and reader.user:
            query = query.where(sa.func.coalesce(tool_calls.c.user_id, reader.user) == reader.user)
        if reader and reader.group:
            query = query.join(runs, runs.c.id == tool_calls.c.run_id).where(
                build_group_filter(sa.literal_column(RUN_OWNING_GROUP, sa.Text), reader.group)
            )
        async with self._turns:
            for media_type, name, content in await self._database.run(query):
                return FileRef(
                    id=file_id, media_type=media_type, name=name, size=len(content)
                ), content
        return None
