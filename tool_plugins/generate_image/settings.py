"""`Tools.ImageGeneration`."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import field_validator, model_validator

from tool_plugins._providers.settings import AnyCase, ProviderSettings
from toolq import LeftOut

from . import models

_SIZE = re.compile(r"([1-9][0-9]{1,4})x([1-9][0-9]{1,4})")
Quality = Literal["standard", "hd", "auto", "low", "medium", "high", "xhigh", "max"]


class ImageSettings(ProviderSettings):
    provider: Annotated[Literal["openai", "stability"], AnyCase]
    model: str = ""
    size: Annotated[str, AnyCase] = "1024x1024"
    quality: Annotated[Quality, AnyCase] = "standard"
    style: Annotated[Literal["vivid", "natural"] | None, AnyCase] = None

    @property
    def chosen_model(self) -> str:
        return self.model or models.DEFAULT_MODELS[self.provider]

    @property
    def edges(self) -> tuple[int, int] | None:
        """The width and the height. None for `auto`."""
        size = _SIZE.fullmatch(self.size)
        return (int(size[1]), int(size[2])) if size else None

    @field_validator("size")
    @classmethod
    def _is_a_size(cls, size: str) -> str:
        if size != "auto" and not _SIZE.fullmatch(size):
            raise ValueError("write a width and a height, such as 1536x1024, or auto")
        return size

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.provider == "openai":
            self._check_for_openai()
        elif self.chosen_model not in models.STABILITY_MODELS:
            raise ValueError(f"stability's Model is one of {', '.join(models.STABILITY_MODELS)}")
        self.require("api_key", by=self.provider)
        return self

    def _check_for_openai(self) -> None:
        model = self.chosen_model
        if day := models.retired_since(model, datetime.now(UTC).date()):
            raise LeftOut(
                f"OpenAI shut {model} down on {day}. Prices differ, so choose its successor "
                "yourself: `Model: gpt-image-2.6-flare` is fast, and "
                "`Model: gpt-image-2.6-sunburst` has more detail"
            )
        # A compatible server's own models have their own sizes.
        edges = self.edges if model.startswith("gpt-image") else None
        if edges and not models.is_gpt_image_size(*edges):
            raise ValueError(f"{model} needs a Size with {models.GPT_IMAGE_SIZES}")
