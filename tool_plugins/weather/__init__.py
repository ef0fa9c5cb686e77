"""The `weather` tool: a name → a place → its weather now."""

import re
import unicodedata
from datetime import timedelta
from typing import Any

from toolq import Context, InvalidArguments, tool

from .open_meteo import OpenMeteo
from .openweathermap import OpenWeatherMap
from .settings import WeatherSettings
from .station import Station

_STATIONS: dict[str, type[Station]] = {"open-meteo": OpenMeteo, "openweathermap": OpenWeatherMap}
_UNITS = {
    "metric": {"temperature": "°C", "wind_speed": "m/s", "humidity": "%", "wind_from": "°"},
    "imperial": {"temperature": "°F", "wind_speed": "mph", "humidity": "%", "wind_from": "°"},
}
_LONGEST_LOCATION = 200
_MOST_OTHERS = 3
# With no model, an explicit call passes the user's own words: 使用天气工具 查询北京的天气
_AROUND_A_NAME = re.compile(r"^查询|的?天气$")


@tool(aliases=["Weather", "天气"], idempotent=True, timeout=timedelta(seconds=15))
async def weather(
    settings: WeatherSettings, context: Context, location: str = ""
) -> dict[str, Any]:
    """Gives the current weather in a town or city. Check that it found the place that you mean.

    Args:
        location: A name such as "Lyon" or "杭州". Add a region or a country code after a comma
            if it may be ambiguous: "Paris, Texas, US". Leave it out for the default place.
    """
    location = _tidied(location) or _tidied(settings.default_location)
    if not 0 < len(location) <= _LONGEST_LOCATION:
        raise InvalidArguments(f"Name a location, in at most {_LONGEST_LOCATION} characters.")
    async with _STATIONS[settings.provider](settings, context.deadline) as station:
        if not (places := await station.find(location)):
            raise InvalidArguments(
                f"No place is called {location!r}. Try the city's name alone, or its English name."
            )
        place = places[0]
        observation = await station.observe(place)
    _, *others = dict.fromkeys(each.full_name for each in places)
    return {
        "location": place.full_name,
        "latitude": place.latitude,
        "longitude": place.longitude,
        "time": observation.time.isoformat(timespec="minutes"),
        "condition": observation.condition,
        **observation.measures.model_dump(exclude_none=True),
        "units": _UNITS[settings.units],
        **({"other_matches": others[:_MOST_OTHERS]} if others else {}),
        "source": station.credit,
    }


def _tidied(location: str) -> str:
    """Its parts, with a plain comma and one space between them."""
    plain = _AROUND_A_NAME.sub("", unicodedata.normalize("NFKC", location).strip())
    return ", ".join(filter(None, (" ".join(part.split()) for part in plain.split(","))))
