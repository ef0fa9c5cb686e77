"""The images among a run's results, for a model that can look at them."""

import base64
import re
from functools import partial

from toolq.background import persist
from toolq.records.calls import Caller
from toolq.records.items import Item
from toolq.records.results import Result
from toolq.store.files import FileStore

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/webp": rb"(?s)RIFF....WEBP",
    "image/gif": rb"GIF8[79]a",
}
_LARGEST = 5 << 20
_MOST = 8


async def newest_pictures(
    files: FileStore, history: list[Item], reader: Caller, known: dict[str, str]
) -> dict[str, str]:
    """Data URLs by file id. Those that are `known` aren't read again."""
    made = (file for item in history if isinstance(item, Result) for file in item.files)
    shown = [file for file in made if file.media_type in _SIGNATURES and file.size <= _LARGEST]
    pictures = {}
    for file in shown[-_MOST:]:
        if file.id in known:
            pictures[file.id] = known[file.id]
        elif (found := await persist(partial(files.read, file.id, reader))) and (
            url := _data_url(found[1])
        ):
            pictures[file.id] = url
    return pictures


def _data_url(content: bytes) -> str | None:
    """Goes by the bytes: a model server fails the whole run over an image that is none."""
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
    return None
