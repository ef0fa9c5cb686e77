"""Chooses among the places that Open-Meteo's geocoder finds. It matches bare names only."""

import re

from toolq import InvalidArguments

from .station import Place

_CHINESE = re.compile(r"[\u3400-\u9fff]+")
_CITY = "市"
_USUAL_CODES = {"uk": "gb", "usa": "us"}


class Candidate(Place):
    country: str | None
    district: str | None
    population: int

    def lies_in(self, area: str) -> bool:
        own = filter(None, (self.district, self.region, self.country, self.country_code))
        return _bare(area) in map(_bare, own)


def is_chinese(name: str) -> bool:
    return bool(_CHINESE.fullmatch(name))


def spellings_of(name: str) -> list[str]:
    """A Chinese city may be listed only with 市, and villages of its name without."""
    stem = _stem(name)
    return [stem, stem + _CITY] if is_chinese(name) else [name]


def likeliest_first(found: list[Candidate], name: str, areas: list[str]) -> list[Place]:
    """Raises InvalidArguments if there are such places, but none in all of these areas."""
    if is_chinese(name):  # For any other name, the geocoder's own order is good.
        found = sorted(found, key=lambda one: (_stem(one.name) != _stem(name), -one.population))
    within: list[Place] = [one for one in found if all(map(one.lies_in, areas))]
    if found and not within:
        known = "; ".join(list(dict.fromkeys(one.full_name for one in found))[:10])
        raise InvalidArguments(f"No {name} is known in {', '.join(areas)}. There are: {known}.")
    return within


def _stem(name: str) -> str:
    return name.removesuffix(_CITY) if len(name) > 2 else name


def _bare(area: str) -> str:
    folded = area.casefold().rstrip("省市")
    return _USUAL_CODES.get(folded, folded)
