"""`toolq kb add`: a file that can't be read is reported, and doesn't hold up the others."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from tool_plugins.knowledge_base.library import Library
from tool_plugins.knowledge_base.records import Chunk, Document
from toolq.errors import ToolqError
from toolq_cli.knowledge.documents import READERS, Unreadable, read_document
from toolq_cli.knowledge.sources import files_in, source_name
from toolq_cli.terminal import counted, printable


async def add_files(
    library: Library, paths: Sequence[Path], home: Path, encoding: str | None
) -> None:
    files = {source_name(file, home): file for path in paths for file in _files_at(path)}
    readable: dict[str, list[Chunk]] = {}
    for source, file in files.items():
        try:
            document = read_document(file, source, encoding)
        except Unreadable as error:
            _warn(f"{source} is not added: {error}")
        else:
            _warn_of_blank_pages(document)
            readable[source] = library.split(document)

    if total := sum(map(len, readable.values())):
        with click.progressbar(length=total, label="Indexing", file=sys.stderr) as bar:
            for source, chunks in readable.items():
                await library.add(source, chunks, bar.update)
        click.echo(f"Added {counted(len(readable), 'file')}, in {counted(total, 'chunk')}.")
    if unread := len(files) - len(readable):
        raise ToolqError(f"{counted(unread, 'file')} could not be read")


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    files = files_in(path)
    wanted = [file for file in files if file.suffix.lower() in READERS]
    if not wanted:
        raise ToolqError(f"{path} holds no file that ends in one of {' '.join(READERS)}")
    if others := len(files) - len(wanted):
        _warn(f"{path}: passing over {counted(others, 'file')} of other types")
    yield from wanted


def _warn_of_blank_pages(document: Document) -> None:
    if blank := [str(page.number) for page in document.pages if not page.text.strip()]:
        _warn(f"{document.source} has no text on page {', '.join(blank)}: a scan needs OCR first")


def _warn(message: str) -> None:
    click.echo(printable(message), err=True)
