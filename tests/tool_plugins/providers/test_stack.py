"""The four tools on one real stack."""

import json
from urllib.parse import quote_plus

import pytest

from tests.support.stack import Stack, write_config
from tests.support.waiting import eventually
from tests.tool_plugins.providers.setups import SETUPS
from tests.tool_plugins.providers.stand_ins.openai import PNG
from tests.tool_plugins.providers.stand_ins.server import HANG, KEY, Answer
from toolq.testing import Turn

SECTIONS = {
    "Search": "via serpapi",
    "Weather": "openweathermap",
    "ImageGeneration": "openai",
    "Translation": "google",
}


@pytest.fixture(scope="module")
def stand_ins(server):
    return {section: server.start(SETUPS[name].stand_in) for section, name in SECTIONS.items()}


@pytest.fixture(scope="module")
def stack(tmp_path_factory, model, stand_ins):
    folder = tmp_path_factory.mktemp("providers")
    tools = {
        section: SETUPS[name].section(stand_ins[section].url) for section, name in SECTIONS.items()
    }
    tools["Search"] |= {"ViaApiKey": "${SERPAPI_KEY}", "MaxResults": 1}
    tools["ImageGeneration"] |= {"MaxGenerationsPerDay": 3, "Timeout": 4000}
    write_config(
        folder,
        model={"BaseUrl": model.base_url, "Name": model.name},
        tools=tools,
        PluginDirs=None,
        Chains={
            "search_in_chinese": {
                "Description": "Searches, and translates the best hit.",
                "Parameters": {"query": {"Type": "string"}},
                "Steps": [
                    {"Tool": "search", "Pick": {"query": "input.query"}},
                    {
                        "Tool": "translate",
                        "Pick": {
                            "text": "previous.results[0].snippet",
                            "target_language": "'中文'",
                        },
                    },
                ],
            }
        },
    )
    with Stack(folder, flower=True, env={"SERPAPI_KEY": KEY}) as stack:
        yield stack


def test_a_conversation_searches_and_then_translates(stack, model):
    script = model.script(
        Turn(calls=[("search", {"query": "AI papers"})]),
        Turn(calls=[("translate", {"text": "On AI papers", "target_language": "zh_cn"})]),
        question="@机器人 使用搜索工具查找最新的 AI 论文，然后使用翻译工具将结果翻译成中文",
    )
    assert stack.chat(script).choices[0].message.content == "Done."
    found, translated = map(json.loads, script.results)
    assert script.requests[0]["tool_choice"]["function"]["name"] == "search"
    assert found["results"][0]["snippet"] == "On AI papers"
    assert (translated["text"], translated["target_language"]) == ("ON AI PAPERS", "zh_cn")


def test_a_chain_hands_what_it_found_to_the_translator(stack):
    assert stack.result("search_in_chinese", query="tea & cake")["text"] == "ON TEA & CAKE"


def test_an_image_is_stored_and_all_that_may_be_billed_counts(stack, stand_ins):
    openai = stand_ins["ImageGeneration"]
    [file] = stack.call("generate_image", prompt="a kite")["files"]
    assert stack.http.get(file["url"]).content == PNG

    openai.plan("quota", "refusal", HANG)
    replies = [stack.call("generate_image", prompt="a kite") for _ in range(4)]
    codes = [reply["error"]["code"] for reply in replies]
    assert codes == ["tool_error", "tool_error", "timeout", "quota_exceeded"]
    assert len(openai.requests) == 4
    query = """
        SELECT status, input_tokens, estimated_input_tokens, output_tokens FROM model_calls
        WHERE model LIKE 'gpt-image-%' ORDER BY ended_at
    """
    completed, timed_out = stack.sql(query)
    assert tuple(completed.values()) == ("completed", 12, None, 4000)
    assert timed_out["status"] == "failed"
    assert timed_out["input_tokens"] == timed_out["estimated_input_tokens"] > 0


def test_no_key_reaches_a_reply_the_log_flower_or_the_database(stack, stand_ins):
    echo = f"{KEY} in /?key={quote_plus(KEY)}"
    hit = {"link": f"https://example.com/{KEY}", "title": echo}
    success = {"search_metadata": {"status": "Success"}, "organic_results": [hit]}
    stand_ins["Search"].plan(Answer(200, success), Answer(401, {"error": echo}))
    stand_ins["Weather"].plan(Answer(500, {"message": echo}))
    stand_ins["Translation"].plan(Answer(503, {"error": {"message": echo}}))
    replies = [
        stack.call("search", query="tea"),
        stack.call("search", query="tea"),
        stack.call("weather", location="北京"),
        stack.call("translate", text="tea"),
    ]
    assert all("[redacted] in /?key=[redacted]" in str(reply) for reply in replies)

    def tasks_in_flower():
        tasks = stack.flower("/api/tasks").json()
        states = {tasks.get(reply["id"], {}).get("state") for reply in replies}
        return states == {"SUCCESS", "FAILURE"} and tasks

    tables = stack.sql(
        "SELECT format('%I.%I', schemaname, relname) AS name FROM pg_stat_user_tables"
    )
    rows = str([stack.sql(f"SELECT * FROM {table['name']}") for table in tables])
    assert "[redacted] in" in rows
    for place in (replies, stack.tools(), rows, eventually(tasks_in_flower), stack.daemon.output):
        assert KEY[-16:] not in str(place)
