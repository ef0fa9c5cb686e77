"""What every weather provider does."""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import ClassVar

from pydantic import BaseModel

from tool_plugins._providers.provider import Provider

from .settings import WeatherSettings


class Place(BaseModel):
    name: str
    region: str | None
    country_code: str | None
    latitude: float
    longitude: float

    @property
    def full_name(self) -> str:
        parts = filter(None, (self.name, self.region, self.country_code))
        return ", ".join(dict.fromkeys(parts))


class Measures(BaseModel):
    temperature: float
    feels_like: float | None
    humidity: int | None
    wind_speed: float | None
    wind_from: int | None


class Observation(BaseModel):
    time: datetime
    """In the place's own zone."""
    condition: str
    measures: Measures


class Station(Provider[WeatherSettings], ABC):
    credit: ClassVar[str]
    """As its licence asks."""

    @abstractmethod
    async def find(self, location: str) -> list[Place]:
        """The likeliest first."""

    @abstractmethod
    async def observe(self, place: Place) -> Observation: ...
