import pytest

from tests.tool_plugins.providers.setups import providers_of
from tests.tool_plugins.providers.stand_ins.server import Answer
from tool_plugins._providers.failures import BadSetup
from tool_plugins.search import search
from toolq import InvalidArguments

every_provider = pytest.mark.parametrize("provider", providers_of(search))


@every_provider
async def test_results_have_one_shape_and_max_results_holds(connect, provider):
    found = await connect(provider, MaxResults=2)(query=" 茶 &\ncake ")
    assert found == {
        "query": "茶 & cake",
        "results": [
            {"title": f"Page {n}", "url": f"https://example.com/{n}", "snippet": "On 茶 & cake"}
            for n in range(2)
        ],
    }


@every_provider
async def test_finding_nothing_is_no_failure(connect, provider):
    found = await connect(provider)(query="nothing")
    assert found["results"] == [] and "Nothing was found" in found["note"]


@pytest.mark.parametrize(
    ("provider", "engine", "parameter", "values"),
    [
        ("baidu search", "baidu", "safe_search", [False, False, True]),
        ("brave", "brave", "safesearch", ["off", "moderate", "strict"]),
        ("tavily", "tavily", "safe_search", [None, None, True]),
        ("searxng", "searxng", "safesearch", ["0", "1", "2"]),
        ("via serpapi", "google", "safe", ["off", "active", "active"]),
        ("via serpapi", "bing", "safeSearch", ["off", "moderate", "strict"]),
    ],
)
async def test_safe_search_in_each_providers_words(connect, provider, engine, parameter, values):
    for level, value in zip(["off", "Moderate", "strict"], values, strict=True):
        tool = connect(provider, Provider=engine, SafeSearch=level)
        await tool()
        [request] = tool.requests
        assert (request.query | request.body).get(parameter) == value


@pytest.mark.parametrize("engine", ["google", "bing", "baidu"])
async def test_serpapi_asks_the_engine_that_is_the_provider(connect, engine):
    tool = connect("via serpapi", Provider=engine)
    await tool()
    assert tool.requests[0].query["engine"] == engine


async def test_searxng_may_not_answer_with_another_engine(connect):
    with pytest.raises(BadSetup, match="doesn't offer the engine baidu"):
        await connect("via searxng", Provider="baidu")()


async def test_a_query_gives_searxng_no_commands(connect):
    found = await connect("searxng")(query="!!g css :hover <3 a!b")
    assert found["results"][0]["snippet"] == 'On "!!g" css ":hover" "<3" a!b'


@pytest.mark.parametrize(
    ("provider", "longest", "more"),
    [("tavily", "a" * 400, "a"), ("brave", "a " * 50, "a"), ("baidu search", "茶" * 36, "a")],
)
async def test_a_query_that_is_too_long_or_blank_is_not_sent(connect, provider, longest, more):
    tool = connect(provider)
    assert (await tool(query=longest))["results"][0]["snippet"] == f"On {longest.strip()}"
    for query in (longest + more, " \n"):
        with pytest.raises(InvalidArguments, match="query"):
            await tool(query=query)
    assert len(tool.requests) == 1


async def test_odd_hits_are_tidied(connect):
    tool = connect("tavily")
    hits = [{"title": "no link"}, {"url": "u", "title": "cut \ud83d", "content": "x" * 2000}]
    tool.plan(Answer(200, {"results": [*hits, {"url": "v"}]}))
    assert (await tool())["results"] == [
        {"title": "cut", "url": "u", "snippet": "x" * 599 + "…"},
        {"title": "", "url": "v", "snippet": ""},
    ]
