"""`@tool`: the schema comes from the hints and the docstring."""

from math import asin, cos, radians, sin, sqrt

from pydantic import BaseModel, Field

from toolq import tool

EARTH_RADIUS_KM = 6371


class Place(BaseModel):
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)


@tool(idempotent=True)
def distance_km(start: Place, end: Place) -> int:
    """Gives the great-circle distance between two places."""
    north, east = radians(end.latitude - start.latitude), radians(end.longitude - start.longitude)
    narrowing = cos(radians(start.latitude)) * cos(radians(end.latitude))
    haversine = sin(north / 2) ** 2 + narrowing * sin(east / 2) ** 2
    return round(2 * EARTH_RADIUS_KM * asin(min(1, sqrt(haversine))))
