"""`Tools.Weather`."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from tool_plugins._providers.languages import Language
from tool_plugins._providers.settings import NO_KEY, AnyCase, Key, ProviderSettings, Url


class WeatherSettings(ProviderSettings):
    provider: Annotated[Literal["open-meteo", "openweathermap"], AnyCase] = "open-meteo"
    units: Annotated[Literal["metric", "imperial"], AnyCase] = "metric"
    language: Language = "en"
    default_location: str = ""
    customer_key: Key = NO_KEY
    """Open-Meteo's, for a paid plan. It is never sent `ApiKey`, which may be left from another."""
    geocoding_url: Url | None = None
    """Open-Meteo's geocoder, if that isn't at `BaseUrl`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.provider == "openweathermap":
            self.require("api_key", by=self.provider)
        elif self.api_key and "provider" not in self.model_fields_set:
            raise ValueError("an ApiKey needs `Provider: openweathermap`. open-meteo takes none")
        return self
