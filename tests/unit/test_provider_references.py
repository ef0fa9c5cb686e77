"""A request can't refer to what the model provider stores under toolq's key."""

import pytest

from orchestrator.api.chat_request import ChatRequest
from orchestrator.api.errors import ApiError
from orchestrator.api.responses.request import ResponseRequest
from toolq.records.calls import Caller

CALLER = Caller(service="shop")
GEMINI_FILE = "https://generativelanguage.googleapis.com/v1beta/files/abc"


def build_messages(part):
    return {"messages": [{"role": "user", "content": [part]}]}


def parse_chat(fields):
    body = build_messages({"type": "text", "text": "Hi."}) | fields
    return ChatRequest.model_validate(body).asked(CALLER, {})


@pytest.mark.parametrize(
    "fields",
    [
        build_messages({"type": "file", "file": {"file_id": "file-1"}}),
        build_messages({"type": "input_image", "file_id": "file-1"}),
        build_messages({"type": "document", "source": {"type": "file", "file_id": "file-1"}}),
        build_messages({"type": "image_url", "image_url": {"url": GEMINI_FILE}}),
        build_messages({"type": "file", "file": {"file_id": GEMINI_FILE}}),
        build_messages({"type": "file", "file": {"file_id": "gs://bucket/a.pdf"}}),
        build_messages({"type": "image_url", "image_url": {"url": "gs://bucket/a.png"}}),
        build_messages({"type": "video_url", "video_url": {"url": "S3://bucket/a.mp4"}}),
        {"messages": [{"role": "system", "content": "fileid://file-1"}]},
        {"messages": [{"role": "assistant", "audio": {"id": "audio_1"}}]},
        {"previous_response_id": "resp_1"},
        {"extra_body": {"google": {"cached_content": "cachedContents/1"}}},
    ],
)
def test_chat_completions_rejects_a_reference(fields):
    with pytest.raises(ApiError, match="the model provider stores"):
        parse_chat(fields)


def test_responses_rejects_the_url_of_an_upload():
    content = [{"type": "input_file", "file_url": GEMINI_FILE}]
    request = ResponseRequest.model_validate({"input": [{"role": "user", "content": content}]})
    with pytest.raises(ApiError, match="the model provider stores"):
        request.asked(CALLER, {})


def test_inline_data_and_similar_names_are_accepted():
    part = {"type": "file", "file": {"file_id": None, "file_data": "data:text/plain;base64,AA=="}}
    parameters = {
        "metadata": {"file_id": "1"},
        "audio": {"voice": "alloy"},
        "response_format": {"type": "json_schema", "json_schema": {"file_id": {"type": "string"}}},
    }
    asked = parse_chat(build_messages(part) | parameters)
    assert (asked.items[0].content, asked.terms.parameters) == ([part], parameters)


def test_a_web_url_is_accepted_as_a_file_id():
    part = {"type": "file", "file": {"file_id": "http://127.0.0.1/a.pdf"}}
    assert parse_chat(build_messages(part)).items[0].content == [part]


def test_a_prompt_may_begin_with_a_bucket_url():
    messages = [{"role": role, "content": "s3://logs is full."} for role in ("system", "user")]
    assert len(parse_chat({"messages": messages}).items) == 2
