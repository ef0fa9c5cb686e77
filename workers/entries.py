"""Makes a catalog entry of what a host says about a tool."""

import hashlib
import re
from typing import Any

from pydantic import TypeAdapter, ValidationError

from toolq.plugin.problems import describe
from toolq.records.catalog import Entry
from workers import definitions
from workers.schemas import mend
from workers.sources import Source

_LEGAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_ENTRY = TypeAdapter(Entry)


def entry_of(described: dict[str, Any], source: Source) -> Entry:
    """Raises ValueError with the cause. The version is for the caller to fill in."""
    if not isinstance(described.get("name"), str) or not described["name"]:
        raise ValueError("it has no name")
    given, parameters = source.prefix + described["name"], described.get("parameters")
    name = legal_name(given)
    fields = {
        **described,
        "name": name,
        "aliases": [*described.get("aliases", ()), *([given] if name != given else [])],
        "description": described.get("description") or (given if name != given else ""),
        "parameters": mend(
            definitions.schema_of(parameters) if described.get("is_definition") else parameters
        ),
        "plugin": source.name,
        "version": "",
        "home_pool": source.home_pool,
    }
    try:
        return _ENTRY.validate_python(fields)
    except ValidationError as error:
        raise ValueError(describe(error)) from None


def legal_name(name: str) -> str:
    """One that model servers take. It depends on the name alone, so every worker finds the same."""
    if _LEGAL_NAME.fullmatch(name):
        return name
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")[:55] or "tool"
    return f"{readable}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
