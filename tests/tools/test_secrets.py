import json
import secrets

import pytest

from tests.support.api import in_background
from tests.support.waiting import eventually
from toolq.errors import ConfigError
from toolq.seal import Seal
from toolq.testing import Turn


@pytest.fixture
def token():
    return f"ghp_{secrets.token_hex(8)}"


def carrying(token):
    return {"X-Toolq-Credential-GitHub": token, "X-Toolq-Credential-Other": "other-credential"}


def test_a_tool_gets_its_context(stack):
    reply = stack.post_call("whoami", headers={"X-Toolq-User": "ann", "X-Toolq-Group": "7"}).json()
    context = reply["result"]
    assert (context["call_id"], context["user"], context["group"]) == (reply["id"], "ann", "7")


def test_a_tool_gets_its_settings_and_env_and_another_plugin_does_not(stack):
    assert stack.result("shop") == {
        "key": stack.env["SHOP_KEY"],
        "pem": stack.env["SHOP_PEM"],
        "settings": {"Region": "north"},
    }
    assert not {"PEM", "SHOP_PEM", "SHOP_KEY"} & set(stack.result("environment"))


def test_the_configs_secrets_are_redacted_from_errors_and_the_log(stack):
    reply = stack.call("shop", fail=True)
    redacted = "ValueError: GET /?key=[redacted] with [redacted]: refused"
    assert reply["error"]["message"] == redacted
    eventually(lambda: stack.daemon.says(f"[{reply['id']}] {redacted}"))
    assert "secret0line" not in stack.daemon.output


def test_credentials_reach_only_the_tools_that_declare_them(stack, token):
    def result(tool):
        return stack.post_call(tool, headers=carrying(token)).json()["result"]

    assert result("backwards") == {"GitHub": token[::-1]}
    assert result("lent_a_credential") == ["github"]
    assert result("undeclared") == []
    assert stack.result("backwards") == {}


def test_credentials_are_encrypted_while_the_run_lives_and_gone_after(stack, model, meeting, token):
    script = model.script(Turn(calls=[("backwards", {"folder": meeting.folder})]))
    reply = in_background(stack.chat, script, extra_headers=carrying(token))
    [row] = eventually(lambda: stack.sql("SELECT sealed FROM credentials"))
    assert token.encode() not in row["sealed"]
    with pytest.raises(ConfigError, match="same TOOLQ_SECRET_KEY"):
        Seal(lambda: "another key").open(row["sealed"])
    meeting.open()
    reply.result()
    assert token[::-1] in script.results[0]
    assert not stack.sql("SELECT 1 FROM credentials")


def test_credentials_are_gone_after_a_run_that_is_cancelled(stack, model, meeting, token):
    script = model.script(Turn("Wait.", calls=[("backwards", {"folder": meeting.folder})]))
    with stack.chat(script, stream=True, extra_headers=carrying(token)):
        assert stack.sql("SELECT 1 FROM credentials")
    eventually(lambda: not stack.sql("SELECT 1 FROM credentials"))


@pytest.mark.parametrize("scheme", ["", "Bearer "])
def test_a_careless_tool_gives_no_credential_away(stack, model, redis_traffic, token, scheme):
    script = model.script(Turn(calls=[("blab", {}), ("blab", {"fail": True})]))
    with redis_traffic() as commands:
        reply = stack.chat(script, stream=True, extra_headers=carrying(scheme + token))
        chunks = [chunk.model_dump() for chunk in reply]
    [failed] = stack.sql("SELECT id FROM tool_calls ORDER BY ended_at DESC NULLS LAST LIMIT 1")
    eventually(lambda: stack.daemon.says(f"[{failed['id']}] ValueError"))
    assert json.loads(script.results[0])["token"] == "[redacted]"
    places = {
        "the reply": chunks,
        "the model": script.requests,
        "Redis": commands,
        "the log": stack.daemon.output,
        **{table: stack.sql(f"SELECT * FROM {table}") for table in ("items", "states", "files")},
    }
    assert [place for place, content in places.items() if token in str(content)] == []


def test_a_print_that_arrives_with_its_result_is_redacted(stack, token):
    calls = [
        in_background(stack.post_call, "blab_and_fail", headers=carrying(f"{token}-{number:03}"))
        for number in range(60)
    ]
    messages = {call.result().json()["error"]["message"] for call in calls}
    assert messages == {"ValueError: [redacted] is refused"}
    assert token not in stack.daemon.output


def test_a_credential_that_is_a_word_of_the_errors_frame_leaves_that_whole(stack):
    error = stack.post_call("blab_and_fail", headers=carrying("message")).json()["error"]
    assert error == {"code": "tool_error", "message": "ValueError: [redacted] is refused"}
