"""A model that runs in this process, with fastembed."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from toolq import ToolError

from ..records import Vector

if TYPE_CHECKING:
    from fastembed import TextEmbedding

# Each thread of ONNX's or NumPy's counts against a host's memory cap.
_THREADS = min(os.process_cpu_count() or 1, 8)
_SECONDS_IN_A_DAY = 86_400


class LocalEmbedder:
    def __init__(self, name: str, cache: Path) -> None:
        self._name = name
        self._cache = cache
        # One thread loads the model once, and leaves the event loop free.
        self._thread = ThreadPoolExecutor(1)

    async def passages(self, texts: Sequence[str]) -> list[Vector]:
        return await asyncio.wrap_future(self._thread.submit(self._passages, texts))

    async def query(self, text: str) -> Vector:
        return await asyncio.wrap_future(self._thread.submit(self._query, text))

    def _passages(self, texts: Sequence[str]) -> list[Vector]:
        return [vector.tolist() for vector in self._model.passage_embed(texts)]

    def _query(self, text: str) -> Vector:
        [vector] = self._model.query_embed(text)
        return list(vector.tolist())

    @cached_property
    def _model(self) -> TextEmbedding:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Mirrors ask for one of decades, which overflows as httpcore2 2.19 connects.
        patience = min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 10), _SECONDS_IN_A_DAY)
        os.environ["HF_HUB_ETAG_TIMEOUT"] = str(patience)
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        listed = {model["model"].lower() for model in TextEmbedding.list_supported_models()}
        if self._name.lower() not in listed:
            # As sentence-transformers exports a model. Nothing here reads `dim`.
            source = ModelSource(hf=self._name)
            TextEmbedding.add_custom_model(
                self._name, PoolingType.MEAN, normalization=True, sources=source, dim=0
            )
        try:
            return TextEmbedding(self._name, cache_dir=str(self._cache), threads=_THREADS)
        except Exception as error:  # The hub's, the tokenizer's and ONNX's errors share no root.
            raise ToolError(
                f"The embedding model {self._name} can't be loaded into {self._cache}: {error} "
                "Check its name and that Hugging Face can be reached, or use `Type: keyword`."
            ) from None
