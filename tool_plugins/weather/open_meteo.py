"""Open-Meteo."""

from datetime import datetime, timedelta, timezone
from typing import Any

from tool_plugins._providers.failures import BadKey, Kind, QuotaSpent
from tool_plugins._providers.reply import Reply

from .conditions import condition_of
from .gazetteer import Candidate, is_chinese, likeliest_first, spellings_of
from .station import Measures, Observation, Place, Station

_CANDIDATES = """results[].{
    name: name, district: admin2, region: admin1, country: country, country_code: country_code,
    latitude: latitude || `0`, longitude: longitude || `0`, population: population || `0`
} || `[]`"""
_VARIABLES = {
    "temperature": "temperature_2m",
    "feels_like": "apparent_temperature",
    "humidity": "relative_humidity_2m",
    "wind_speed": "wind_speed_10m",
    "wind_from": "wind_direction_10m",
}
_MEASURES = "current.{" + ", ".join(map(": ".join, _VARIABLES.items())) + "}"
_UNITS = {
    "metric": {"temperature_unit": "celsius", "wind_speed_unit": "ms"},
    "imperial": {"temperature_unit": "fahrenheit", "wind_speed_unit": "mph"},
}


class OpenMeteo(Station):
    name = "Open-Meteo"
    error_path = "reason"
    credit = "Open-Meteo.com (CC BY 4.0)"

    def diagnose(self, reply: Reply) -> Kind | None:
        reason = reply.text("reason").lower()
        if reply.status == 429 and ("daily" in reason or "monthly" in reason):
            return QuotaSpent
        return BadKey if "api key" in reason else super().diagnose(reply)

    async def find(self, location: str) -> list[Place]:
        name, *areas = location.split(", ")
        geocoder = self.settings.geocoding_url or self._address_of("geocoding-api")
        language = self._language_for(name, areas)
        found = []
        for spelling in spellings_of(name):
            url = f"{geocoder}/v1/search"
            reply = await self._get(url, name=spelling, language=language, count=100)
            found += reply.read(list[Candidate], _CANDIDATES)
        return likeliest_first(found, name, areas)

    async def observe(self, place: Place) -> Observation:
        reply = await self._get(
            f"{self._address_of('api')}/v1/forecast",
            latitude=place.latitude,
            longitude=place.longitude,
            timezone="auto",
            current=",".join([*_VARIABLES.values(), "weather_code"]),
            **_UNITS[self.settings.units],
        )
        zone = timezone(reply.read(timedelta, "utc_offset_seconds || `0`"))
        return Observation(
            time=reply.read(datetime, "current.time").replace(tzinfo=zone),
            condition=condition_of(reply.read(int, "current.weather_code"), self.settings.language),
            measures=reply.read(Measures, _MEASURES),
        )

    def _language_for(self, name: str, areas: list[str]) -> str:
        """The geocoder searches the names of one language, and names the areas in it too."""
        configured = self.settings.language.partition("_")[0]
        if is_chinese(name):
            return "ja" if configured == "ja" else "zh"
        return "en" if areas and "".join(areas).isascii() else configured

    def _address_of(self, api: str) -> str:
        plan = "customer-" if self.settings.customer_key else ""
        return self.settings.base_url or f"https://{plan}{api}.open-meteo.com"

    async def _get(self, url: str, **params: Any) -> Reply:
        if key := self.settings.customer_key.get_secret_value():
            params["apikey"] = key
        return await self.request("GET", url, params=params)
