"""Reads the text of a file, or says why it can't."""

import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pypdfium2
import webencodings

from tool_plugins.knowledge_base.records import Document, Page
from toolq.errors import ToolqError
from toolq_cli.knowledge.web_pages import as_markdown, declared_encoding

_MARKDOWN = (".md", ".markdown")
_HTML = (".html", ".htm")
_BINARY = re.compile("[\x00-\x08]")
_EMBEDDED_FILE = re.compile(r"data:[\w.+-]+/[\w.+-]+;base64,[A-Za-z0-9+/=]+")


class Unreadable(ToolqError):
    """The message names the cause, but not the file."""


def read_document(path: Path, source: str, encoding: str | None = None) -> Document:
    """`encoding` is that of a file with no byte-order mark. None is ever guessed."""
    suffix = path.suffix.lower()
    if not (read := READERS.get(suffix)):
        raise Unreadable(f"its name must end in one of {' '.join(READERS)}")
    try:
        pages = read(path.read_bytes(), encoding)
    except OSError as error:
        raise Unreadable(error.strerror) from None
    if not any(page.text.strip() for page in pages):
        raise Unreadable("it has no text" + (": a scan needs OCR first" if read is _pdf else ""))
    return Document(source=source, pages=pages, is_markdown=suffix in _MARKDOWN + _HTML)


def _text(data: bytes, encoding: str | None) -> list[Page]:
    return [Page(text=_EMBEDDED_FILE.sub("", _decoded(data, encoding)))]


def _html(data: bytes, encoding: str | None) -> list[Page]:
    html = _decoded(data, encoding or declared_encoding(data))
    try:
        return [Page(text=as_markdown(html))]
    except RecursionError:
        raise Unreadable("its elements are nested too deeply") from None


def _pdf(data: bytes, _: str | None) -> list[Page]:
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            texts = [page.get_textpage().get_text_bounded() for page in pdf]
    except pypdfium2.PdfiumError as error:
        raise Unreadable(f"it is damaged, locked or no PDF: {error}") from None
    # PDFium puts a control character where a word was hyphenated.
    return [
        Page(text=_unix_lines(_BINARY.sub("", text)), number=number)
        for number, text in enumerate(texts, start=1)
    ]


def _decoded(data: bytes, encoding: str | None) -> str:
    mend = "name its encoding, as in --encoding gb18030, windows-1252 or utf-16le"
    try:
        text, _ = webencodings.decode(data, encoding or "utf-8", errors="strict")
    except LookupError:
        raise Unreadable(f"the encoding {encoding} is unknown: {mend}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} isn't valid {error.encoding}: {mend}") from None
    if _BINARY.search(text):
        raise Unreadable(f"it holds binary data. If it is text, {mend}")
    return _unix_lines(text)


def _unix_lines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


READERS: dict[str, Callable[[bytes, str | None], list[Page]]] = {
    **dict.fromkeys((".txt", ".text", ".rst", *_MARKDOWN), _text),
    **dict.fromkeys(_HTML, _html),
    ".pdf": _pdf,
}
