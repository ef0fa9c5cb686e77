"""The `knowledge_base` tool. `toolq kb` fills what it searches."""

from dataclasses import asdict
from functools import cache
from typing import Annotated, Any

from pydantic import Field

from toolq import tool

from .library import Library
from .settings import KnowledgeSettings

# A host keeps its connections and its model from one call to the next.
_library_for = cache(Library)


@tool(idempotent=True)
async def knowledge_base(
    query: Annotated[str, Field(max_length=2000)], settings: KnowledgeSettings
) -> dict[str, Any]:
    """Searches this organisation's own documents. Gives the best passages, each with its source.

    Args:
        query: A question or a few keywords, best in the language of the documents.
    """
    findings = await _library_for(settings).search(query)
    results = [_without_blanks(asdict(hit)) for hit in findings.hits]
    return _without_blanks({"results": results, "note": findings.note})


def _without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
