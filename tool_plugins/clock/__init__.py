"""The `get_current_time` tool."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from datetime import timezone as fixed_offset
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import field_validator

from toolq import InvalidArguments, Settings, ToolError, tool

from . import patterns

Format = Literal["iso", "locale", "timestamp", "custom"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_QUOTED_LENGTH = 64
_OFFSET = re.compile(r"(?:utc|gmt)?([-+])(\d{1,2})(?::?([0-5]\d))?", re.ASCII)
_OFFSET_RANGE = (timedelta(hours=-12), timedelta(hours=14))

# What people may mean by a name that is no zone. These are only ever suggested.
_KNOWN_AS = {
    "America/New_York": "est edt et eastern est5edt washington boston",
    "America/Chicago": "cst cdt ct central cst6cdt",
    "America/Denver": "mst mdt mt mountain mst7mdt",
    "America/Phoenix": "mst",
    "America/Los_Angeles": "pst pdt pt pacific pst8pdt san_francisco seattle",
    "America/Anchorage": "akst akdt",
    "America/Halifax": "ast adt",
    "America/Havana": "cst cdt",
    "America/Sao_Paulo": "brt",
    "Pacific/Honolulu": "hst",
    "Pacific/Auckland": "nzst nzdt nz",
    "Europe/London": "bst gb uk",
    "Europe/Lisbon": "wet west",
    "Europe/Berlin": "cet cest met",
    "Europe/Athens": "eet eest",
    "Europe/Moscow": "msk",
    "Asia/Shanghai": "cst prc china beijing 北京 北京时间 上海 中国",
    "Asia/Kolkata": "ist india delhi new_delhi mumbai",
    "Asia/Jerusalem": "ist idt",
    "Europe/Dublin": "ist",
    "Asia/Dhaka": "bst",
    "Asia/Riyadh": "ast",
    "Asia/Dubai": "gst",
    "Asia/Manila": "pst pht",
    "Asia/Hong_Kong": "hkt",
    "Asia/Singapore": "sgt",
    "Asia/Seoul": "kst rok",
    "Asia/Tokyo": "jst",
    "Australia/Sydney": "aest aedt",
}


class ClockSettings(Settings):
    timezone: str | None = None
    """For a call that names none. By default, the zone of the worker's machine."""
    locale: str = "en_US"

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return str(_find_zone(name)) if name else None
        except InvalidArguments as error:
            raise ValueError(str(error)) from None

    @field_validator("locale")
    @classmethod
    def _known_locale(cls, name: str) -> str:
        from babel import Locale, UnknownLocaleError

        try:
            return str(Locale.parse(name.replace("-", "_")))
        except UnknownLocaleError, ValueError:
            raise ValueError("no such locale. Write one such as en_US or zh_CN") from None


@tool(idempotent=True, aliases=["时间"])
def get_current_time(
    format: Format | None = None,
    timezone: str | None = None,
    customFormat: str | None = None,  # noqa: N803 (the name that models see)
    *,
    settings: ClockSettings,
) -> dict[str, str | int]:
    """Gives the current date and time in a time zone, with its UTC offset and the weekday.

    Args:
        format: iso (ISO 8601, the default), locale (for people to read), timestamp (Unix time
            in milliseconds) or custom (by customFormat).
        timezone: An IANA name such as Asia/Shanghai, or an offset such as UTC+8. Never an
            abbreviation such as CST. Leave it out for the local zone.
        customFormat: For the custom format, a pattern such as "YYYY-MM-DD HH:mm:ss".
    """
    name = (timezone or "").strip()
    zone = _default_zone(settings) if name.lower() in ("", "local") else _find_zone(name)
    now = _now().astimezone(zone)
    format = format or ("custom" if customFormat else "iso")
    offset = f"{now:%z}"
    result = {
        "time": _written(now, format, customFormat or "", settings.locale),
        "format": format,
        "timezone": str(zone),
        "utc_offset": f"{offset[:3]}:{offset[3:]}",
        "weekday": f"{now:%A}",
    }
    if re.match(r"Etc/GMT[-+][1-9]", str(zone)):
        result["note"] = f"IANA's Etc names reverse the sign: {zone} is UTC{result['utc_offset']}."
    return result


def _now() -> datetime:
    return datetime.now(UTC)


def _written(now: datetime, format: Format, pattern: str, locale: str) -> str | int:
    if format == "iso":
        return now.isoformat(timespec="seconds")
    if format == "timestamp":
        return (now - _EPOCH) // timedelta(milliseconds=1)
    if format == "custom":
        return patterns.write(now, pattern, locale)
    # Imported late: the formats above don't pay for it.
    from babel.dates import format_datetime

    return format_datetime(now, locale=locale)


def _default_zone(settings: ClockSettings) -> tzinfo:
    if settings.timezone:
        return _find_zone(settings.timezone)
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (LookupError, ValueError) as error:
        raise ToolError("The local time zone is unknown. Name one, such as UTC.") from error


def _find_zone(name: str) -> tzinfo:
    key = "_".join(name.lower().replace("−", "-").split())
    if key in ("utc", "gmt", "z"):
        return UTC
    if offset := _OFFSET.fullmatch(re.sub(r"_?([-+])_?", r"\1", key)):
        return _fixed_zone(*offset.groups("0"))
    # Only a listed name gets to ZoneInfo, which would treat anything else as a path.
    if key in _zone_names():
        return ZoneInfo(_zone_names()[key])
    is_abbreviation = re.fullmatch(r"[a-z]{1,3}t", key)
    problem = (
        "is an abbreviation, which can mean several zones" if is_abbreviation else "is unknown"
    )
    suggestions = _suggestions(key)
    question = f" Did you mean {' or '.join(suggestions)}?" if suggestions else ""
    raise InvalidArguments(
        f"The time zone {name[:_MAX_QUOTED_LENGTH]!r} {problem}.{question} "
        "Give an IANA name such as Europe/London, or an offset such as UTC+8."
    )


def _fixed_zone(sign: str, hours: str, minutes: str) -> tzinfo:
    offset = timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
    if not _OFFSET_RANGE[0] <= offset <= _OFFSET_RANGE[1]:
        raise InvalidArguments("An offset must lie between UTC-12:00 and UTC+14:00.")
    return fixed_offset(offset)


@cache
def _zone_names() -> dict[str, str]:
    """IANA's names by their lower case, without legacy abbreviations such as EST and CET."""
    names = files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    return {
        name.lower(): name
        for name in names
        if "/" in name or not (name.isupper() or name == "Factory")
    }


def _suggestions(key: str) -> list[str]:
    place = key.rpartition("/")[2]
    if known := [zone for zone, names in _KNOWN_AS.items() if place in names.split()]:
        return known
    by_place = {lowered.rpartition("/")[2]: name for lowered, name in _zone_names().items()}
    if place in by_place:
        return [by_place[place]]
    return [by_place[close] for close in get_close_matches(place, by_place, cutoff=0.75)]
