"""Images, audio and other files as results."""

import mimetypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic_core import core_schema


class File:
    """Return one, alone or anywhere inside a result. The model reads a reference in its place."""

    def __init__(
        self,
        data: bytes | bytearray | memoryview,
        media_type: str | None = None,
        *,
        name: str | None = None,
    ) -> None:
        """With no `media_type`, it is guessed from `name`."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError("a File takes bytes: encode text first, or use File.read(path)")
        self.data = bytes(data)
        self.name = name
        self.media_type = (
            media_type or mimetypes.guess_type(name or "")[0] or "application/octet-stream"
        )

    @classmethod
    def read(cls, path: str | os.PathLike[str], media_type: str | None = None) -> Self:
        return cls(Path(path).read_bytes(), media_type, name=Path(path).name)

    def __repr__(self) -> str:
        return f"<File {self.name or ''} {self.media_type}, {len(self.data)} bytes>"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        """Lets it be a field of a model. Whoever serialises that says how a file is written."""

        def write(file: File, info: core_schema.SerializationInfo[Callable[[File], Any]]) -> Any:
            return info.context(file) if callable(info.context) else file

        writer = core_schema.plain_serializer_function_ser_schema(write, info_arg=True)
        return core_schema.is_instance_schema(cls, serialization=writer)
