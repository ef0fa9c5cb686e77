import pytest
from pydantic import ValidationError

from tests.support.processes import toolq
from tests.support.stack import write_config
from tests.tool_plugins.providers.setups import settings_of
from tool_plugins.generate_image import generate_image
from tool_plugins.search import search
from tool_plugins.translate import translate
from tool_plugins.weather import weather
from toolq import LeftOut
from toolq.plugin.problems import describe

BRAVE = {"Provider": "brave", "ApiKey": "k"}
OPENAI = {"Provider": "openai", "ApiKey": "k"}
GOOGLE = {"Provider": "google", "ApiKey": "k"}


@pytest.mark.parametrize(
    ("tool", "section", "cause"),
    [
        (search, {"ApiKey": "k"}, "Provider: is required"),
        (search, {**BRAVE, "ApiKey": " "}, "brave needs ApiKey"),
        (search, {**BRAVE, "ApiKey": "“hunter2”"}, "ApiKey: has a line break or a character"),
        (search, {**BRAVE, "BaseUrl": "127.0.0.1:8080"}, "BaseUrl: write an address"),
        (search, {**BRAVE, "BaseUrl": "http://127.0.0.1/?key=hunter2"}, "BaseUrl: write an"),
        (search, {**BRAVE, "MaxResults": 21}, "MaxResults: Input should be less"),
        (search, {**BRAVE, "Via": "serpapi"}, "Via works only with these providers: google,"),
        (search, {**BRAVE, "ViaApiKey": "k"}, "need a Via"),
        (search, {"Provider": "searxng"}, "searxng needs BaseUrl"),
        (search, {**GOOGLE, "Via": "serpapi"}, "Via: serpapi needs ViaApiKey"),
        (search, {**GOOGLE, "Via": "searxng"}, "Via: searxng needs ViaBaseUrl"),
        (search, {**GOOGLE, "Via": "searxng", "BaseUrl": "http://127.0.0.1"}, "write ViaBaseUrl"),
        (weather, {"ApiKey": "k"}, "an ApiKey needs `Provider: openweathermap`"),
        (weather, {"Provider": "openweathermap"}, "openweathermap needs ApiKey"),
        (weather, {"Language": "cn"}, "Language: 'cn' is no language"),
        (generate_image, {"Provider": "openai"}, "openai needs ApiKey"),
        (generate_image, {**OPENAI, "Size": "large"}, "Size: write a width and a height"),
        (generate_image, {**OPENAI, "Size": "512x512"}, "needs a Size with"),
        (generate_image, {**OPENAI, "Size": "1000x1000"}, "needs a Size with"),
        (generate_image, {**OPENAI, "Size": "3840x1024"}, "needs a Size with"),
        (generate_image, {"Provider": "stability", "Model": "dall-e-3"}, "one of core, ultra"),
        (translate, {"Provider": "baidu", "ApiKey": "k"}, "baidu needs AppId"),
        (translate, {"Provider": "model", "ApiKey": "k"}, "needs BaseUrl and Model"),
        (translate, {**GOOGLE, "SupportedLanguages": ["ja"]}, "DefaultTargetLanguage is en, which"),
        (translate, {**GOOGLE, "SupportedLanguages": []}, "SupportedLanguages: "),
    ],
)
def test_a_mistake_names_its_cause_and_no_key(tool, section, cause):
    with pytest.raises(ValidationError) as raised:
        settings_of(tool, section)
    assert cause in describe(raised.value) and "hunter2" not in describe(raised.value)


@pytest.mark.parametrize(
    ("tool", "section", "advice"),
    [
        (search, {"Provider": "Bing"}, "ended on 2025-08-11.*`Via: serpapi`"),
        (generate_image, {**OPENAI, "Model": "dall-e-2", "Size": "256x256"}, "`Model: gpt-image-"),
        (generate_image, {**OPENAI, "Model": "gpt-image-1"}, "gpt-image-1 down on 2026-10-23"),
    ],
)
def test_what_is_retired_is_left_out(tool, section, advice):
    with pytest.raises(LeftOut, match=advice):
        settings_of(tool, section)


def test_check_says_why_a_tool_is_left_out_and_what_to_write(tmp_path):
    tools = {"Search": GOOGLE, "ImageGeneration": {**OPENAI, "Model": "dall-e-3"}}
    write_config(tmp_path, PluginDirs=None, tools=tools)
    *_, images, searches = toolq("check", cwd=tmp_path, check=False).stdout.splitlines()
    assert "Tools.ImageGeneration: OpenAI shut dall-e-3 down" in images and "`Model: " in images
    assert "Tools.Search: Google's Custom Search API ended" in searches and "`Via: " in searches
