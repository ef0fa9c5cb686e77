import base64
import json
import secrets

import pytest

from tests.support.api import Api
from toolq.testing import Turn

PNG = b"\x89PNG\r\n\x1a\n and so on"


def making(content, name=None, media_type=None):
    return "make_file", {"content": content.hex(), "name": name, "media_type": media_type}


def images_shown(script):
    contents = [message["content"] for message in script.requests[-1]["messages"]]
    parts = [part for content in contents if isinstance(content, list) for part in content]
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def data_url(media_type, content):
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def test_a_file_is_served_as_a_download_and_the_result_refers_to_it(stack):
    reply = stack.post_call(*making(b"<p>", "../a/résumé\r\n.html")).json()
    [file] = reply["files"]
    assert reply["result"]["file_id"] == file["id"]
    assert (file["name"], file["media_type"], file["bytes"]) == ("résumé.html", "text/html", 3)
    served = stack.http.get(file["url"])
    assert (served.content, served.headers["Content-Type"]) == (b"<p>", "text/html")
    assert served.headers["Content-Disposition"].startswith("attachment;")


def test_a_media_type_that_is_none_is_replaced(stack):
    [file] = stack.post_call(*making(b"", media_type="a/b\r\nX: y")).json()["files"]
    assert stack.http.get(file["url"]).headers["Content-Type"] == "application/octet-stream"


def test_files_may_stand_inside_a_model(stack):
    reply = stack.call("make_album", pages=3)
    pages = [f"/v1/files/{page['file_id']}/content" for page in reply["result"]["pages"]]
    assert [stack.http.get(page).content for page in pages] == [b"\0", b"\1", b"\2"]


@pytest.mark.parametrize(("pages", "size"), [(101, 1), (2, 33 << 20)])
def test_too_many_or_too_large_files_fail_the_call(stack, pages, size):
    error = stack.call("make_album", pages=pages, size=size)["error"]
    assert "over 100 files or over 64 MiB" in error["message"]


def test_equal_bytes_are_stored_once(stack):
    content = secrets.token_bytes(100)
    files = [stack.post_call(*making(content, name)).json()["files"][0] for name in "ab"]
    assert [stack.http.get(file["url"]).content for file in files] == [content] * 2
    assert len(stack.sql("SELECT 1 FROM blobs WHERE content = $1", content)) == 1


def test_a_file_is_served_only_to_its_owner(stack):
    ann, bob = {"X-Toolq-User": "ann"}, {"X-Toolq-User": "bob"}
    [file] = stack.post_call(*making(b"mine"), headers=ann).json()["files"]
    stranger = Api(
        stack.port, stack.database, stack.toolq("keys", "create", "files").stdout.strip()
    )
    assert stack.http.get(file["url"], headers=ann).content == b"mine"
    assert stack.http.get(file["url"]).content == b"mine"
    assert stack.http.get(file["url"], headers=bob).status_code == 404
    assert stranger.http.get(file["url"], headers=ann).status_code == 404
    assert stack.http.get(file["url"], headers={"Authorization": ""}).status_code == 401
    assert stack.http.get("/v1/files/%00/content").status_code == 404


@pytest.mark.parametrize("stream", [False, True])
def test_every_reply_lists_the_files_of_all_rounds(stack, model, stream):
    script = model.script(Turn(calls=[making(b"1", "1.txt")]), Turn(calls=[making(b"2", "2.txt")]))
    reply = stack.chat(script, stream=stream)
    files = (list(reply)[-1] if stream else reply).toolq["files"]
    assert [file["id"] for file in files] == [json.loads(r)["file_id"] for r in script.results]
    assert [stack.http.get(file["url"]).content for file in files] == [b"1", b"2"]


def test_the_model_is_shown_the_newest_eight_images(stack, model):
    images = [PNG + bytes([number]) for number in range(9)]
    calls = [making(image, "plot.png") for image in images]
    script = model.script(Turn(calls=[*calls, making(b"text", "notes.txt")]))
    stack.chat(script)
    assert images_shown(script) == [data_url("image/png", image) for image in images[1:]]


def test_an_images_bytes_decide_its_type_since_a_server_refuses_a_wrong_one(stack, model):
    calls = [making(PNG, "a.jpg"), making(b"<h1>404", "b.png"), making(b"", "c.png")]
    script = model.script(Turn(calls=calls))
    stack.chat(script)
    assert images_shown(script) == [data_url("image/png", PNG)]


def test_a_files_bytes_never_pass_through_redis(stack, redis_traffic):
    seed = secrets.token_hex(6)
    with redis_traffic() as commands:
        [file] = stack.call("make_noise", seed=seed)["files"]
    content, traffic = stack.http.get(file["url"]).content, "\n".join(commands)
    assert file["id"] in traffic
    assert seed[::-1] not in traffic and base64.b64encode(content[:12]).decode() not in traffic
