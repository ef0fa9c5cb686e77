from contextlib import suppress

import pytest

from tests.tool_plugins.providers.setups import providers_of
from tests.tool_plugins.providers.stand_ins.openai import completion
from tests.tool_plugins.providers.stand_ins.server import HANG_UP, Answer
from tool_plugins._providers.failures import ContentRefused, Fault
from tool_plugins._providers.languages import language_of
from tool_plugins.translate import translate
from toolq import InvalidArguments, ToolError
from toolq.plugin.usage import usage_handler

every_provider = pytest.mark.parametrize("provider", providers_of(translate))


@every_provider
async def test_lines_indents_and_signs_are_kept(connect, provider):
    text = "\n tea & <cake>\r\n\r\n\t- it's 100% + 茶  \n"
    assert await connect(provider, DefaultTargetLanguage="zh_cn")(text=text) == {
        "text": text.upper(),
        "source_language": "auto" if provider == "model" else "ja",
        "target_language": "zh_cn",
    }


@every_provider
@pytest.mark.parametrize("text", ["A sentence goes here. " * 2500, "a\n" * 1100], ids=len)
async def test_a_text_past_the_providers_limit_is_split(connect, provider, text):
    tool = connect(provider, MaxCharacters=60_000)
    assert (await tool(text=text))["text"] == text.upper() and len(tool.requests) > 1


@pytest.mark.parametrize(("target", "joint"), [("en", " "), ("ja", "")])
async def test_split_sentences_are_joined_as_the_target_language_does(connect, target, joint):
    sentence = "茶" * 600 + "。"
    translated = await connect("baidu translate")(text=sentence * 2, target_language=target)
    assert translated["text"] == sentence + joint + sentence


@every_provider
async def test_each_language_is_sent_in_the_providers_own_code(connect, provider):
    languages = ["zh_cn", "zh_tw", "ja", "ko", "fr", "de"]
    tool = connect(provider, DefaultSourceLanguage="en")
    for language in languages:
        there = await tool(target_language=language)
        back = await tool(source_language=language, target_language="en")
        assert there["target_language"] == back["source_language"] == language
    assert len({repr((sent.query, sent.body)) for sent in tool.requests}) == 2 * len(languages)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target_language": "fr"}, "fr is not supported. Use one of en, zh_cn, sw"),
        ({"source_language": "French"}, "fr is not supported"),
        ({"target_language": "auto"}, "'auto' is no language"),
        ({"target_language": "jp"}, "'jp' is no language: write a code such as en, ja"),
        ({"target_language": "sw"}, "sw is not available"),
        ({"text": " \n"}, "Give a text"),
        ({"text": "a" * 10_001}, "10,000 characters"),
    ],
)
async def test_what_cannot_be_translated_is_not_sent(connect, arguments, cause):
    tool = connect("baidu translate", SupportedLanguages=["en", "zh-CN", "sw"])
    with pytest.raises(InvalidArguments, match=cause):
        await tool(**arguments)
    assert tool.requests == []


async def test_a_text_in_the_target_language_costs_nothing(connect):
    tool = connect("google")
    assert (await tool(source_language="English"))["text"] == "tea" and tool.requests == []


async def test_the_language_of_most_of_the_text_is_the_one_detected(connect):
    tool = connect("google")
    lines = [("OK", "en"), ("OK", "en"), ("a longer line", "zh-TW")]
    found = [{"translatedText": text, "detectedSourceLanguage": code} for text, code in lines]
    tool.plan(Answer(200, {"data": {"translations": found}}))
    assert (await tool(text="a\nb\nc"))["source_language"] == "zh_tw"


async def test_a_lost_line_is_a_failure(connect):
    tool = connect("google")
    tool.plan(Answer(200, {"data": {"translations": [{"translatedText": "A"}]}}))
    with pytest.raises(Fault, match="2 lines came back as 1"):
        await tool(text="a\nb")


async def test_a_model_that_joins_lines_is_given_fewer(connect):
    tool = connect("model")
    tool.plan(Answer(200, completion("A B C")), Answer(200, completion("<think>\n…</think>\nA")))
    assert (await tool(text="a\n\nb\nc", target_language="zh_tw"))["text"] == "A\n\nB\nC"
    assert "into Traditional Chinese" in tool.requests[0].body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (completion("TE", "length"), Fault),
        (completion(None), Fault),
        (completion("", "content_filter"), ContentRefused),
        ({"choices": [{"message": {"refusal": "No."}}]}, ContentRefused),
    ],
)
async def test_a_models_partial_answer_is_no_translation(connect, reply, kind):
    tool = connect("model")
    tool.plan(Answer(200, reply))
    with pytest.raises(kind):
        await tool()


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("zh_cn", ["zh", "zh-CN", "zh-Hans", "zh-Hans-HK", "Chinese", "中文", "简体中文"]),
        ("zh_tw", ["zh-TW", "zh_Hant", "zh-HK", "Traditional Chinese", "繁体中文", "繁體中文"]),
        ("en", ["EN", " en-US ", "English", "英文", "英语"]),
        ("zh_tw", ["zh-CHT", "Chinese (Traditional)"]),
        ("ko", ["kr", "Korean", "韩文"]),
        ("ga", ["ga", "Irish"]),
        ("he", ["iw", "Hebrew"]),
    ],
)
def test_a_language_may_be_written_in_many_ways(code, spellings):
    assert {language_of(spelling) for spelling in spellings} == {code}


async def test_the_model_translator_reports_its_tokens(connect):
    reports = []
    with usage_handler.set(reports.append):
        await connect("model")(target_language="ja")
    [_, report] = reports
    assert (report.model, report.input_tokens, report.output_tokens) == ("polyglot", 30, 4)


@pytest.mark.parametrize(
    ("answer", "state", "output_tokens"),
    [
        (Answer(200, completion("x" * 40) | {"usage": None}), "completed", 10),
        (HANG_UP, "sent", 0),
        ("throttle", "rejected", 0),
    ],
)
async def test_the_model_translator_estimates_missing_usage(connect, answer, state, output_tokens):
    tool, reports = connect("model"), []
    tool.plan(answer)
    with usage_handler.set(reports.append), suppress(ToolError):
        await tool(text="word " * 400)
    [first, *_], last = reports, reports[-1]
    assert (last.request_id, last.state, last.is_estimate) == (first.request_id, state, True)
    assert 500 < last.input_tokens < 600 and last.output_tokens == output_tokens
