"""OpenWeatherMap."""

from datetime import datetime, timedelta, timezone
from typing import Any

from tool_plugins._providers.reply import Reply

from .station import Measures, Observation, Place, Station

_OWN_CODES = {"ko": "kr", "cs": "cz", "lv": "la"}
_MEASURES = """{
    temperature: main.temp, feels_like: main.feels_like, humidity: main.humidity,
    wind_speed: wind.speed, wind_from: wind.deg
}"""


class OpenWeatherMap(Station):
    name = "OpenWeatherMap"
    address = "https://api.openweathermap.org"
    error_path = "message"
    credit = "OpenWeather (openweathermap.org)"

    async def find(self, location: str) -> list[Place]:
        # The weather endpoint takes a name too, but misses many Chinese ones.
        reply = await self._get("/geo/1.0/direct", q=location.replace(", ", ","), limit=5)
        language = self.settings.language.partition("_")[0]
        places = f"""[].{{
            name: local_names.{language} || name, region: state, country_code: country,
            latitude: lat, longitude: lon
        }}"""
        return reply.read(list[Place], places)

    async def observe(self, place: Place) -> Observation:
        reply = await self._get(
            "/data/2.5/weather",
            lat=place.latitude,
            lon=place.longitude,
            units=self.settings.units,
            lang=_OWN_CODES.get(self.settings.language, self.settings.language),
        )
        zone = timezone(reply.read(timedelta, "timezone || `0`"))
        return Observation(
            time=reply.read(datetime, "dt").astimezone(zone),
            condition=", ".join(reply.read(list[str], "weather[].description")),
            measures=reply.read(Measures, _MEASURES),
        )

    async def _get(self, path: str, **params: Any) -> Reply:
        return await self.request("GET", path, params={**params, "appid": self.key})
