import pytest

from tests.tool_plugins.providers.setups import providers_of
from tests.tool_plugins.providers.stand_ins.weather import OpenMeteo
from tool_plugins.weather import weather
from toolq import InvalidArguments

every_provider = pytest.mark.parametrize("provider", providers_of(weather))


@every_provider
@pytest.mark.parametrize("location", ["北京", "Beijing", "查询北京的天气", ""])
async def test_the_weather_of_the_capital_in_chinese(connect, provider, location):
    tool = connect(provider, Language="zh_cn", DefaultLocation="Beijing")
    expected = {
        "location": "北京市, CN",
        "latitude": 39.9,
        "time": "2027-01-02T08:45+08:00",
        "condition": "晴",
        "temperature": 5,
        "feels_like": 3,
        "humidity": 37,
        "wind_speed": 5,
    }
    assert expected.items() <= (await tool(location=location)).items()


@every_provider
async def test_imperial_units(connect, provider):
    report = await connect(provider, Units="imperial")()
    measures = [(report[name], report["units"][name]) for name in ("temperature", "wind_speed")]
    assert measures == [(41, "°F"), (11.2, "mph")] and report["condition"] == "clear sky"


@every_provider
async def test_an_ambiguous_name_says_so_and_a_region_settles_it(connect, provider):
    tool = connect(provider)
    [other] = (await tool(location="Paris"))["other_matches"]
    for location in (other, "Paris，US"):
        report = await tool(location=location)
        assert report["location"] == "Paris, Texas, US" and "other_matches" not in report


@every_provider
@pytest.mark.parametrize(
    ("location", "cause"),
    [("Atlantis", "No place is called 'Atlantis'"), (" , ", "Name a"), ("a" * 201, "at most 200")],
)
async def test_a_place_that_is_not_found_is_an_error(connect, provider, location, cause):
    with pytest.raises(InvalidArguments, match=cause):
        await connect(provider)(location=location)


@pytest.mark.parametrize(
    ("language", "location", "latitude"),
    [
        ("en", "北京", 39.9),
        ("en", "北京, 重庆", 30.7),
        ("zh_cn", "Paris, texas, USA", 33.7),
        ("en", "Equator", 0),
    ],
)
async def test_open_meteo_finds_the_place_that_is_meant(connect, language, location, latitude):
    report = await connect("open-meteo", Language=language)(location=location)
    assert report["latitude"] == latitude and "CC BY" in report["source"]


async def test_an_unknown_region_is_not_ignored(connect):
    with pytest.raises(InvalidArguments, match=r"No Paris is known in TX.*Paris, Texas, US"):
        await connect("open-meteo")(location="Paris, TX")


async def test_the_geocoder_may_have_an_address_of_its_own(connect, server):
    geocoder = server.start(OpenMeteo)
    tool = connect("open-meteo", GeocodingUrl=geocoder.url)
    await tool()
    paths = [request.path for request in (*geocoder.requests, *tool.requests)]
    assert paths == ["/v1/search", "/v1/forecast"] and len(tool.requests) == 1


async def test_openweathermap_gets_its_own_code_for_a_language(connect):
    assert (await connect("openweathermap", Language="ko")())["condition"] == "맑음"
