"""The tools that the MCP conformance suite calls, by the names that it expects."""

import base64
import io
import wave

from toolq import File, StreamWriter, ToolError, tool

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)


@tool
async def test_simple_text() -> str:
    """Returns text."""
    return "Plain words."


@tool
async def test_image_content() -> File:
    """Returns an image."""
    return File(PIXEL, "image/png")


@tool
async def test_audio_content() -> File:
    """Returns a moment of silence."""
    recording = io.BytesIO()
    with wave.open(recording, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(160))
    return File(recording.getvalue(), "audio/wav")


@tool
async def test_embedded_resource() -> File:
    """Returns a document."""
    return File(b"A note.", name="note.txt")


@tool
async def test_multiple_content_types() -> list:
    """Returns text, an image and a document."""
    return ["Two files:", File(PIXEL, "image/png"), File(b'{"count": 1}', name="count.json")]


@tool
async def test_error_handling() -> None:
    """Fails."""
    raise ToolError("It always fails.")


@tool
async def test_tool_with_progress(stream_writer: StreamWriter) -> str:
    """Tells of its progress three times."""
    for percent in (0, 50, 100):
        stream_writer.put({"progress": percent, "total": 100})
    return "Done."
