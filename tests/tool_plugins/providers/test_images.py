import base64
from datetime import date

import pytest

from tests.tool_plugins.providers.setups import providers_of
from tests.tool_plugins.providers.stand_ins.openai import PNG
from tests.tool_plugins.providers.stand_ins.server import Answer
from tool_plugins._providers.failures import BadSetup, Fault
from tool_plugins.generate_image import generate_image
from tool_plugins.generate_image.models import retired_since
from toolq import InvalidArguments

every_provider = pytest.mark.parametrize("provider", providers_of(generate_image))


@every_provider
@pytest.mark.parametrize("style", ["vivid", "natural"])
async def test_the_image_is_a_file_and_the_style_is_in_the_prompt(connect, provider, style):
    tool = connect(provider, Style=style)
    image = (await tool())["image"]
    assert (image.data, image.media_type, image.name) == (PNG, "image/png", "image.png")
    assert tool.requests[0].body["prompt"].startswith(f"a kite\n\nStyle: {style}")


@pytest.mark.parametrize(
    ("given", "sent"), [("standard", "medium"), ("HD", "high"), ("low", "low")]
)
async def test_openai_gets_the_model_the_size_and_a_quality_that_it_knows(connect, given, sent):
    model = "gpt-image-2.6-sunburst"
    tool = connect("openai", Model=model, Size="1536x1024", Quality=given)
    assert (await tool())["model"] == model
    body = {"model": model, "prompt": "a kite", "size": "1536x1024", "quality": sent, "n": 1}
    assert tool.requests[0].body == body


@pytest.mark.parametrize(
    ("model", "size", "endpoint", "fields"),
    [
        ("core", "auto", "core", {"aspect_ratio": "1:1"}),
        ("ultra", "1792x1024", "ultra", {"aspect_ratio": "16:9"}),
        ("sd3.5-medium", "1024x1536", "sd3", {"aspect_ratio": "2:3", "model": "sd3.5-medium"}),
    ],
)
async def test_stability_gets_an_endpoint_and_a_ratio(connect, model, size, endpoint, fields):
    tool = connect("stability", Model=model, Size=size)
    await tool()
    [request] = tool.requests
    assert request.path.endswith(endpoint) and request.body == {"prompt": "a kite", **fields}


@pytest.mark.parametrize(("prompt", "cause"), [("风筝", "invalid language"), (" ", "Write a")])
async def test_a_prompt_that_cannot_work_says_why(connect, prompt, cause):
    with pytest.raises(InvalidArguments, match=cause):
        await connect("stability")(prompt=prompt)


async def test_a_model_that_the_server_lacks_is_not_swapped(connect):
    tool = connect("openai", Model="gpt-image-9")
    with pytest.raises(BadSetup):
        await tool()
    assert len(tool.requests) == 1


@pytest.mark.parametrize(
    "data", [[], [{"url": "https://example.com"}], [{"b64_json": "a"}], [{"b64_json": "aGk="}]]
)
async def test_a_reply_with_no_image_is_a_failure(connect, data):
    tool = connect("openai")
    tool.plan(Answer(200, {"data": data}))
    with pytest.raises(Fault, match="no image"):
        await tool()


@pytest.mark.parametrize(
    ("image", "kind"), [(b"\xff\xd8\xff\xe0", "jpeg"), (b"RIFF\n\0\0\0WEBP", "webp")]
)
async def test_the_type_is_that_of_the_bytes(connect, image, kind):
    tool = connect("openai")
    tool.plan(Answer(200, {"data": [{"b64_json": base64.b64encode(image).decode()}]}))
    assert (await tool())["image"].media_type == f"image/{kind}"


@pytest.mark.parametrize("model", ["gpt-image-2", "gpt-image-2-2026-04-21"])
def test_a_model_is_retired_from_the_day_of_its_shutdown(model):
    assert retired_since(model, date(2027, 2, 9)) is None
    assert retired_since(model, date(2027, 2, 10)) == date(2027, 2, 10)
