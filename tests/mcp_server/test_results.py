"""What a tool returns or reports, as a client gets it."""

import base64
import json

import pytest

from tests.mcp_server.client import STATELESS, Watched, error_of


async def give(client, value):
    return await client.call_tool("give", {"document": json.dumps(value)})


async def make_file(client, name, data, **options):
    return await client.call_tool("make_file", {"name": name, "hexadecimal": data.hex(), **options})


async def test_text_stays_text_even_if_it_looks_like_json(connect):
    async with connect() as client:
        for text in ("", "héllo\u2028\n世界", '{"a": 1}'):
            result = await give(client, text)
            assert [block.text for block in result.content] == [text]
            assert (result.structured_content, result.is_error) == (None, False)


async def test_json_is_text_and_also_structure_where_the_revision_allows(connect, revision):
    async with connect() as client:
        for value in ({"none": None, "exact": 2**80}, {}, [1, None], 0, False, None):
            result = await give(client, value)
            assert [json.loads(block.text) for block in result.content] == [value]
            is_allowed = isinstance(value, dict) or revision == STATELESS
            assert result.structured_content == (value if is_allowed else None)


async def test_json_that_is_too_deep_to_be_structure_is_still_text(connect):
    async with connect() as client:
        for depth in range(195, 205):
            document = '{"a":' * depth + "1" + "}" * depth
            result = await client.call_tool("give", {"document": document})
            assert [block.text for block in result.content] == [document]


@pytest.mark.parametrize(("name", "kind"), [("a.png", "image"), ("a.mp3", "audio")])
async def test_an_image_or_audio_alone_is_one_block(connect, name, kind):
    async with connect() as client:
        result = await make_file(client, name, b"\x00\xff")
    [block] = result.content
    assert (block.type, base64.b64decode(block.data)) == (kind, b"\x00\xff")
    assert block.mime_type.startswith(f"{kind}/") and result.structured_content is None


async def test_any_other_file_is_a_resource_of_text_or_bytes(connect):
    async with connect() as client:
        [text] = (await make_file(client, "my notes.txt", "café".encode())).content
        assert (text.resource.text, text.resource.mime_type) == ("café", "text/plain")
        assert text.resource.uri == f"toolq://files/{text.meta['toolq/fileId']}/my%20notes.txt"

        for name, data in {"a.pdf": b"%PDF", "a.svg": b"<svg/>", "a.txt": b"caf\xe9"}.items():
            [block] = (await make_file(client, name, data)).content
            assert base64.b64decode(block.resource.blob) == data


async def test_a_file_follows_the_json_that_refers_to_it(connect, site):
    async with connect({"X-Toolq-User": "ann"}) as client:
        result = await make_file(client, "chart.png", b"dots", times=100_000, caption="Sales")
    text, image = result.content
    file_id = image.meta["toolq/fileId"]
    reference = {"file_id": file_id, "media_type": "image/png", "name": "chart.png"}
    assert json.loads(text.text) == {"caption": "Sales", "file": reference}
    assert result.structured_content == json.loads(text.text)
    stored = site.http.get(f"/v1/files/{file_id}/content").content
    assert base64.b64decode(image.data) == stored == b"dots" * 100_000


async def test_a_failure_has_the_code_and_message_that_the_http_api_gives(connect, site):
    failing = {
        "tool_error": ("test_error_handling", {}),
        "invalid_arguments": ("give", None),
        "unknown_tool": ("gift", {}),
    }
    async with connect() as client:
        for code, call in failing.items():
            result = await client.call_tool(*call)
            message = site.post_call(*call).json()["error"]["message"]
            assert error_of(result) == {"code": code, "message": message}
            assert json.loads(result.content[0].text) == result.structured_content


async def test_progress_arrives_while_the_tool_runs_and_always_rises(connect, tmp_path):
    told_and_heard = [
        ("started", (1, None, "started")),
        ({"rows": 3}, (2, None, '{"rows":3}')),
        ({"progress": 40, "total": 100, "message": "sorting"}, (40, 100, "sorting")),
        ({"progress": 10}, (41, None, '{"progress":10}')),
        ({"progress": 90, "file": "a"}, (42, None, '{"progress":90,"file":"a"}')),
    ]
    documents = [json.dumps(told) for told, _ in told_and_heard]
    async with connect() as client:
        call = Watched(client, "narrate", documents=documents, folder=str(tmp_path))
        assert await call.reports(len(documents)) == [heard for _, heard in told_and_heard]
        (tmp_path / "open").touch()
        assert (await call.result).content[0].text == "narrated"
