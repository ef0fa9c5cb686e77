"""`Tools.Search`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tool_plugins._providers.settings import NO_KEY, AnyCase, Key, ProviderSettings, Url
from toolq import LeftOut

_ENDED = {
    "google": "Google's Custom Search API ended on 2027-01-01",
    "bing": "Bing's Web Search API ended on 2025-08-11",
}
_ENGINES = ("google", "bing", "baidu")


class SearchSettings(ProviderSettings):
    provider: Annotated[Literal["google", "bing", "baidu", "searxng", "brave", "tavily"], AnyCase]
    via: Annotated[Literal["serpapi", "searxng"] | None, AnyCase] = None
    """A service that asks the provider's engine. It is never sent `ApiKey`."""
    via_api_key: Key = NO_KEY
    via_base_url: Url | None = None
    safe_search: Annotated[Literal["off", "moderate", "strict"], AnyCase] = "moderate"
    max_results: int = Field(default=5, ge=1, le=20)

    @property
    def service(self) -> str:
        """The one that gets the requests."""
        return self.via or self.provider

    def for_service(self) -> Self:
        """With its key and its address as `api_key` and `base_url`."""
        own = {"api_key": self.via_api_key, "base_url": self.via_base_url}
        return self.model_copy(update=own) if self.via else self

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.via:
            self._check_via()
        elif self.provider in _ENDED:
            raise LeftOut(
                f"{_ENDED[self.provider]}. To keep its results, add `Via: serpapi` and a "
                "`ViaApiKey`, or `Via: searxng` and a `ViaBaseUrl`. Or write another `Provider`: "
                "brave, tavily, baidu or searxng"
            )
        elif self.via_api_key or self.via_base_url:
            raise ValueError("ViaApiKey and ViaBaseUrl need a Via")
        else:
            self.require("base_url" if self.provider == "searxng" else "api_key", by=self.provider)
        return self

    def _check_via(self) -> None:
        if self.provider not in _ENGINES:
            raise ValueError(f"Via works only with these providers: {', '.join(_ENGINES)}")
        if self.base_url:
            raise ValueError("with Via, write ViaBaseUrl in place of BaseUrl")
        needed = "via_base_url" if self.via == "searxng" else "via_api_key"
        self.require(needed, by=f"Via: {self.via}")
