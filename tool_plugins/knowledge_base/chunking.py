"""Cuts a document into passages, at the largest seams that fit: headings, paragraphs, sentences."""

from semantic_text_splitter import MarkdownSplitter, TextSplitter

from .records import Chunk, Document


def chunks_of(document: Document, most_bytes: int) -> list[Chunk]:
    """None spans two pages. Neighbours may overlap, so that a cut loses less context."""
    kind = MarkdownSplitter if document.is_markdown else TextSplitter
    splitter = kind.from_callback(_size, most_bytes, overlap=most_bytes // 8)
    return [
        Chunk(text=text, page=page.number)
        for page in document.pages
        for text in splitter.chunks(page.text)
    ]


def _size(text: str) -> int:
    return len(text.encode())
