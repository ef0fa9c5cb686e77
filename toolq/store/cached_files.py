"""Gives a cache hit files of its own, so that they outlive the run that produced them."""

from collections.abc import Iterable, Sequence
from copy import replace
from uuid import uuid4

import sqlalchemy as sa

from toolq.records.calls import Ending
from toolq.store.direct import Direct

_LOCK_FILES = sa.text("SELECT id FROM files WHERE id = ANY(:ids) FOR KEY SHARE SKIP LOCKED")
_COPY_FILES = sa.text("""
    INSERT INTO files (id, call_id, digest, media_type, name)
    SELECT copy.id, copy.call_id, digest, media_type, name
    FROM unnest(CAST(:ids AS text[]), CAST(:calls AS uuid[]), CAST(:originals AS text[]))
        AS copy (id, call_id, original)
    JOIN files ON files.id = ANY(:originals) AND files.id = copy.original
""")


async def lock_files(connection: Direct, ids: Sequence[str]) -> set[str]:
    """Returns those of `ids` that exist and now can't be deleted until the transaction ends."""
    return {row.id for row in await connection.run(_LOCK_FILES, {"ids": ids})} if ids else set()


def assign_new_file_ids(ending: Ending) -> Ending:
    """Replaces the ids in the result's content too. Only a cache hit is changed."""
    if not (ending.is_cached and ending.result.files):
        return ending
    content, files = ending.result.content, []
    for original in ending.result.files:
        files.append(replace(original, id=f"file-{uuid4().hex}"))
        content = content.replace(original.id, files[-1].id)
    return replace(ending, result=replace(ending.result, content=content, files=tuple(files)))


async def copy_files(connection: Direct, pairs: Iterable[tuple[Ending, Ending]]) -> None:
    """Each pair is an ending before and after `assign_new_file_ids`. The bytes stay shared."""
    rows = [
        (copy.id, after.hold.id, original.id)
        for before, after in pairs
        for original, copy in zip(before.result.files, after.result.files, strict=True)
        if copy != original
    ]
    if rows:
        ids, calls, originals = zip(*rows, strict=True)
        await connection.run(_COPY_FILES, {"ids": ids, "calls": calls, "originals": originals})
