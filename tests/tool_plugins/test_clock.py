import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pytest
import tzlocal
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tool_plugins import clock
from tool_plugins.clock import ClockSettings, get_current_time
from toolq import InvalidArguments, ToolError

# A Saturday in New York and a Sunday in Shanghai.
INSTANT = datetime(2025, 7, 5, 18, 4, 9, 999600, tzinfo=UTC)


@pytest.fixture
def frozen(monkeypatch):
    monkeypatch.setattr(clock, "_now", lambda: INSTANT)
    monkeypatch.setattr(tzlocal, "get_localzone", lambda: ZoneInfo("Europe/Paris"))


def ask(config=None, **arguments):
    return get_current_time(**arguments, settings=ClockSettings.model_validate(config or {}))


def test_the_timestamp_is_now_in_milliseconds():
    before = time.time_ns() // 10**6
    timestamp = ask(format="timestamp", timezone="Asia/Tokyo")["time"]
    assert before <= timestamp <= time.time_ns() // 10**6


def test_the_result_is_the_zones_own(frozen):
    assert ask(timezone="Asia/Shanghai") == {
        "time": "2025-07-06T02:04:09+08:00",
        "format": "iso",
        "timezone": "Asia/Shanghai",
        "utc_offset": "+08:00",
        "weekday": "Sunday",
    }


@pytest.mark.parametrize(
    ("given_name", "name", "offset"),
    [
        (" america/new york ", "America/New_York", "-04:00"),
        ("ASIA/KATHMANDU", "Asia/Kathmandu", "+05:45"),
        ("US/Pacific", "US/Pacific", "-07:00"),
        ("japan", "Japan", "+09:00"),
        ("utc", "UTC", "+00:00"),
        ("GMT", "UTC", "+00:00"),
        ("UTC+8", "UTC+08:00", "+08:00"),
        ("gmt - 5", "UTC-05:00", "-05:00"),
        ("+05:30", "UTC+05:30", "+05:30"),
        ("−0330", "UTC-03:30", "-03:30"),
        ("-00:30", "UTC-00:30", "-00:30"),
        ("", "Europe/Paris", "+02:00"),
        ("Local", "Europe/Paris", "+02:00"),
        (None, "Europe/Paris", "+02:00"),
    ],
)
def test_zones(frozen, given_name, name, offset):
    result = ask(timezone=given_name)
    assert (result["timezone"], result["utc_offset"]) == (name, offset)
    assert result["time"].endswith(offset)
    assert datetime.fromisoformat(result["time"]) == INSTANT.replace(microsecond=0)


def test_the_reversed_sign_of_an_etc_zone_is_noted(frozen):
    assert ask(timezone="Etc/GMT+8")["note"].endswith("Etc/GMT+8 is UTC-08:00.")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("CST", "abbreviation.*America/Chicago.*Asia/Shanghai"),
        ("ist", "abbreviation.*Asia/Kolkata.*Europe/Dublin"),
        ("EST", "abbreviation.*America/New_York"),
        ("CET", "abbreviation.*Europe/Berlin"),
        ("PST8PDT", "America/Los_Angeles"),
        ("Asia/Shangai", "Did you mean Asia/Shanghai"),
        ("Asia/Beijing", "Did you mean Asia/Shanghai"),
        ("Tokyo", "Did you mean Asia/Tokyo"),
        ("UTC+15", "between"),
        ("UTC+5:75", "unknown"),
        ("Asia", "unknown"),
        ("../zones", "unknown"),
        ("tzdata.zi", "unknown"),
        ("a\0b", "unknown"),
        pytest.param("x" * 10_000, "^.{,250}$", id="long"),
    ],
)
def test_refused_zones(name, message):
    with pytest.raises(InvalidArguments, match=message):
        ask(timezone=name)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text() | st.from_regex(r"(UTC)? ?[-+]\d{1,4}(:\d\d)?", fullmatch=True))
def test_any_zone_gives_a_time_or_advice(name):
    try:
        result = ask({"Timezone": "UTC"}, timezone=name)
    except InvalidArguments as refusal:
        assert "UTC+" in str(refusal)
    else:
        assert result["time"].endswith(result["utc_offset"])


@pytest.mark.parametrize(
    ("pattern", "written"),
    [
        ("YYYY-MM-DD HH:mm:ss", "2025-07-06 02:04:09"),
        ("YYYYMMDDHHmmss", "20250706020409"),
        ("DD/MM (DD.MM.YY)", "06/07 (06.07.25)"),
        ("YYYY年M月D日", "2025年7月6日"),
        ("yyyy-MM-ddTHH:mm:ss.SSSZ", "2025-07-06T02:04:09.999+08:00"),
        ("dddd, MMMM D, h:mm A", "Sunday, July 6, 2:04 AM"),
        ("Date: ddd 'DD' MMM", "Date: Sun DD Jul"),
        ("h:mm a", "2:04 AM"),
        ("h:mma", "2:04AM"),
        ("EEEE, MMMM d, yyyy", "Sunday, July 6, 2025"),
        ("MM/dd/yy", "07/06/25"),
        ("MMMM Do YYYY", "July 6th 2025"),
        ("yyyy-MM-dd'T'HH:mm:ss", "2025-07-06T02:04:09"),
        ("YYYY-MM-DD[T]H:m:s ZZ", "2025-07-06T2:4:9 +0800"),
        ("[HH:mm] MMM 'YY", "[02:04] Jul '25"),
        ("Summer day D at HH:mm", "Summer day 6 at 02:04"),
    ],
)
def test_custom_formats(frozen, pattern, written):
    assert ask(format="custom", timezone="Asia/Shanghai", customFormat=pattern)["time"] == written


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (None, "needs a customFormat"),
        ("", "needs a customFormat"),
        ("today", "needs a customFormat"),
        ("%H:%M", "no % codes"),
        ("HH:MM:SS", "MM is the month"),
        ("yyyy-mm-dd", "MM is the month"),
        ("dd/mm/yy", "MM is the month"),
        *[
            (f"YYYY {token}", f"can't read {token}\\.")
            for token in ("DDD", "Q", "Qo", "ww", "zzz", "uuuu", "LT", "YYY", "HHmmSS")
        ],
        ("YYYY" * 51, "at most 200"),
    ],
)
def test_refused_custom_formats(pattern, message):
    with pytest.raises(InvalidArguments, match=message):
        ask(format="custom", timezone="UTC", customFormat=pattern)


@pytest.mark.parametrize(
    ("format", "pattern", "used"), [(None, "HH", "custom"), (None, "", "iso"), ("iso", "HH", "iso")]
)
def test_a_pattern_implies_custom_unless_a_format_is_named(frozen, format, pattern, used):
    assert ask(format=format, customFormat=pattern)["format"] == used


@pytest.mark.parametrize("written", ["1st", "2nd", "3rd", "11th", "12th", "13th", "22nd", "31st"])
def test_ordinal_days(monkeypatch, written):
    monkeypatch.setattr(clock, "_now", lambda: INSTANT.replace(day=int(written[:-2])))
    assert ask(timezone="UTC", customFormat="Do")["time"] == written


def test_ordinal_days_are_refused_outside_english():
    with pytest.raises(InvalidArguments, match="Write D instead"):
        ask({"Locale": "zh_CN"}, timezone="UTC", customFormat="Do")


def test_settings_give_the_zone_and_the_locale(frozen):
    result = ask({"Timezone": "UTC+8", "Locale": "zh-CN"}, format="locale")
    assert result["time"] == "2025年7月6日 02:04:09"


@pytest.mark.parametrize(
    ("config", "message"), [({"Timezone": "CST"}, "abbreviation"), ({"Locale": "xx"}, "no such")]
)
def test_bad_settings_are_refused(config, message):
    with pytest.raises(ValidationError, match=message):
        ClockSettings.model_validate(config)


def test_an_unknown_local_zone_asks_for_one(monkeypatch):
    def fail():
        raise ZoneInfoNotFoundError

    monkeypatch.setattr(tzlocal, "get_localzone", fail)
    with pytest.raises(ToolError, match="Name one"):
        ask()
