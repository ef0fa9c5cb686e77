"""Each provider as a tool, a section of the config and a stand-in."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, get_type_hints

from tests.tool_plugins.providers.stand_ins import openai, stability, translation
from tests.tool_plugins.providers.stand_ins import search as engines
from tests.tool_plugins.providers.stand_ins import weather as stations
from tests.tool_plugins.providers.stand_ins.server import KEY
from tool_plugins.generate_image import generate_image
from tool_plugins.search import search
from tool_plugins.translate import translate
from tool_plugins.weather import weather
from toolq.testing import make_context

_USUAL_ARGUMENTS = {
    search: {"query": "tea"},
    weather: {"location": "Paris"},
    generate_image: {"prompt": "a kite"},
    translate: {"text": "tea"},
}


def settings_of(tool, section):
    return get_type_hints(tool)["settings"].model_validate(section)


@dataclass
class Setup:
    tool: Any
    stand_in: type
    fixed: dict
    key_setting: str | None = "ApiKey"
    url_setting: str = "BaseUrl"

    def section(self, url, key=KEY):
        keys = {self.key_setting: key} if self.key_setting else {}
        return {**self.fixed, **keys, self.url_setting: url}


SETUPS = {
    "baidu search": Setup(search, engines.Baidu, {"Provider": "baidu"}),
    "brave": Setup(search, engines.Brave, {"Provider": "brave"}),
    "tavily": Setup(search, engines.Tavily, {"Provider": "tavily"}),
    "searxng": Setup(search, engines.SearXng, {"Provider": "searxng"}, None),
    "via serpapi": Setup(
        search, engines.SerpApi, {"Provider": "google", "Via": "serpapi"}, "ViaApiKey", "ViaBaseUrl"
    ),
    "via searxng": Setup(
        search, engines.SearXng, {"Provider": "bing", "Via": "searxng"}, None, "ViaBaseUrl"
    ),
    "openweathermap": Setup(weather, stations.OpenWeatherMap, {"Provider": "openweathermap"}),
    "open-meteo": Setup(weather, stations.OpenMeteo, {"Provider": "open-meteo"}, None),
    "paid open-meteo": Setup(weather, stations.OpenMeteo, {}, "CustomerKey"),
    "openai": Setup(generate_image, openai.OpenAi, {"Provider": "openai"}),
    "stability": Setup(generate_image, stability.Stability, {"Provider": "stability"}),
    "google": Setup(translate, translation.Google, {"Provider": "google"}),
    "baidu translate": Setup(
        translate, translation.Baidu, {"Provider": "baidu", "AppId": translation.APP_ID}
    ),
    "microsoft": Setup(
        translate, translation.Microsoft, {"Provider": "microsoft", "Region": translation.REGION}
    ),
    "model": Setup(translate, openai.OpenAi, {"Provider": "model", "Model": "polyglot"}),
}


def providers_of(tool):
    return [name for name, setup in SETUPS.items() if setup.tool is tool]


class Connected:
    """A tool, called in this process, whose provider is a stand-in."""

    def __init__(self, server, provider, *, key=KEY, **settings):
        setup = SETUPS[provider]
        self.stand_in = server.start(setup.stand_in)
        self.plan, self.requests = self.stand_in.plan, self.stand_in.requests
        self._tool = setup.tool
        self._settings = settings_of(setup.tool, setup.section(self.stand_in.url, key) | settings)

    async def __call__(self, *, within=timedelta(seconds=1), **arguments):
        """By default, the time is too short for a second try."""
        arguments = _USUAL_ARGUMENTS[self._tool] | arguments
        context = make_context(timeout=within)
        return await self._tool(**arguments, settings=self._settings, context=context)
