"""Rejects references to what a model provider stores.

All services share toolq's key there, so a reference could name another service's data.
"""

import re
from collections.abc import Iterable, Mapping

from orchestrator.api.errors import unsupported
from orchestrator.chat_messages import text_of
from toolq.records.items import Item, Message, Output

_KEYS = {
    *("file_id", "file_ids", "fileId", "file_uri", "fileUri"),
    *("cached_content", "cachedContent", "container", "vector_store_ids"),
}
_MESSAGE_FIELDS = _KEYS | {"audio", "attachments"}
_PARAMETERS = _KEYS | {"previous_response_id", "conversation", "prompt"}
_UPLOAD_URL = re.compile(
    r"(fileid|ms|mm_file)://|https?://generativelanguage\.googleapis\.com[.:\d]*/[\w/]{0,30}files/",
    re.IGNORECASE,
)
_BUCKET_URL = re.compile(r"(gs|s3)://", re.IGNORECASE)
_WEB_URL = re.compile(r"https?://", re.IGNORECASE)


def reject_references_in_items(items: Iterable[Item], param: str) -> None:
    for item in items:
        if isinstance(item, Message):
            _reject_fields(item.extra, _MESSAGE_FIELDS, param)
            # DashScope reads a file's URL from these roles' text.
            is_instruction = item.role in ("system", "developer")
            if is_instruction and (match := _UPLOAD_URL.match(text_of(item.content))):
                _reject(match[0], param)
        if isinstance(item, Message | Output) and isinstance(item.content, list):
            _reject_nested(item.content, param)


def reject_references_in_parameters(parameters: Mapping[str, object]) -> None:
    for name, value in parameters.items():
        _reject_fields({name: value}, _PARAMETERS, name)
        if name in ("extra_body", "google"):
            _reject_nested(value, name)


def _reject_nested(value: object, param: str) -> None:
    if isinstance(value, str):
        if match := _UPLOAD_URL.match(value) or _BUCKET_URL.match(value):
            _reject(match[0], param)
    elif isinstance(value, list):
        for element in value:
            _reject_nested(element, param)
    elif isinstance(value, dict):
        _reject_fields(value, _KEYS, param)
        for key, member in value.items():
            if key != "text":
                _reject_nested(member, param)


def _reject_fields(fields: Mapping[str, object], names: set[str], param: str) -> None:
    for name, value in fields.items():
        if value and name in names and not (name == "file_id" and _is_public_url(value)):
            _reject(name, param)


def _is_public_url(value: object) -> bool:
    return isinstance(value, str) and bool(_WEB_URL.match(value)) and not _UPLOAD_URL.match(value)


def _reject(reference: str, param: str) -> None:
    message = f"`{reference}` refers to data that the model provider stores. Send the data itself."
    raise unsupported(param, message)
