"""The OpenAI Agents SDK."""

import agents
import openai
import pytest
from agents import Agent, HostedMCPTool, OpenAIConversationsSession, Runner, function_tool
from pydantic import BaseModel

from tests.clients.shop import IN_STOCK, NOT_SOLD, PRICE, REFUND, REFUNDED, STOCK, said_to
from tests.support.api import KEY, error_of
from toolq.testing import Turn

agents.set_tracing_disabled(True)
BOTH_APIS = pytest.mark.parametrize(
    "api", [agents.OpenAIResponsesModel, agents.OpenAIChatCompletionsModel]
)


@function_tool
def price(item: str) -> float:
    """Tells what one of an item costs."""
    return {"teapot": 17.5}[item]


def toolqs_tools(decision=None, **options):
    config = {"type": "mcp", "server_label": "toolq", **options}
    return HostedMCPTool(tool_config=config, on_approval_request=decision and (lambda _: decision))


async def run_streamed(*arguments, **options):
    result = Runner.run_streamed(*arguments, **options)
    async for _ in result.stream_events():
        pass
    return result


@pytest.fixture(params=[Runner.run, run_streamed], ids=["run", "run_streamed"])
def run(request):
    return request.param


@pytest.fixture
async def client(site):
    async with openai.AsyncOpenAI(base_url=f"{site.url}/v1", api_key=KEY, max_retries=0) as client:
        yield client


@pytest.fixture
def api():
    return agents.OpenAIResponsesModel


@pytest.fixture
def clerk(client, api):
    return Agent(name="clerk", model=api("scripted", client), tools=[price])


@pytest.fixture(params=["input_list", "previous_response_id", "conversation_id", "session"])
async def turn(request, run, client):
    """Runs an agent after the earlier turns, in each of the SDK's ways to remember them."""
    options, history = {}, []
    match request.param:
        case "previous_response_id":
            options["auto_previous_response_id"] = True
        case "conversation_id":
            options["conversation_id"] = (await client.conversations.create()).id
        case "session":
            options["session"] = OpenAIConversationsSession(openai_client=client)

    async def turn(agent, question):
        result = await run(agent, [*history, {"role": "user", "content": question}], **options)
        match request.param:
            case "input_list":
                history[:] = result.to_input_list()
            case "previous_response_id":
                options["previous_response_id"] = result.last_response_id
        return result

    return turn


@BOTH_APIS
async def test_its_own_functions_mix_with_toolqs_tools(run, clerk, model, ran):
    script = model.script(Turn(calls=[NOT_SOLD]), Turn(calls=[PRICE, STOCK]), Turn("210."))

    result = await run(clerk.clone(instructions="Be brief."), script.question)

    assert result.final_output == "210."
    assert said_to(script)[0] == ("system", "Be brief.")
    assert error_of(script.results[0])["code"] == "tool_error"
    assert script.results[1:] == ["17.5", IN_STOCK]
    assert ran() == ["stock"]


@BOTH_APIS
async def test_structured_output(run, clerk, model):
    class Count(BaseModel):
        teapots: int

    script = model.script(Turn("I'll look.", calls=[STOCK]), Turn('{"teapots": 12}'))

    result = await run(clerk.clone(output_type=Count), script.question)

    assert result.final_output == Count(teapots=12)
    schema = script.requests[-1]["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["teapots"]


@BOTH_APIS
async def test_a_handoff_carries_the_results_of_toolqs_tools(run, clerk, model):
    script = model.script(Turn(calls=[STOCK]), Turn(calls=[("transfer_to_clerk", {})]), Turn("12."))

    result = await run(clerk.clone(name="porter", handoffs=[clerk]), script.question)

    assert (result.last_agent.name, result.final_output) == ("clerk", "12.")
    assert script.results[0] == IN_STOCK


async def test_a_later_turn_has_the_history_once(turn, clerk, model, ran):
    script = model.script(Turn("I'll look.", calls=[PRICE, STOCK]), Turn("210."), Turn("Welcome."))

    await turn(clerk, script.question)
    result = await turn(clerk, "Thanks.")

    assert result.final_output == "Welcome."
    asked, looked, *results, answered, thanked = said_to(script)
    assert [asked, looked] == [("user", script.question), ("assistant", "I'll look.")]
    assert sorted(results) == [("tool", "17.5"), ("tool", IN_STOCK)]
    assert [answered, thanked] == [("assistant", "210."), ("user", "Thanks.")]
    assert ran() == ["stock"]


async def test_an_approved_call_runs_once(turn, clerk, model, ran):
    script = model.script(Turn(calls=[REFUND]), Turn("It is paid back."), Turn("Welcome."))
    clerk.tools.append(toolqs_tools({"approve": True}))

    assert (await turn(clerk, script.question)).final_output == "It is paid back."
    assert (await turn(clerk, "Thanks.")).final_output == "Welcome."
    assert script.results == [REFUNDED]
    assert ran() == ["refund"]


async def test_a_denied_call_tells_the_model_why(turn, clerk, model, ran):
    script = model.script(Turn(calls=[STOCK]), Turn("I may not look."), Turn("Welcome."))
    denial = {"approve": False, "reason": "It is a secret."}
    clerk.tools.append(toolqs_tools(denial, require_approval="always"))

    assert (await turn(clerk, script.question)).final_output == "I may not look."
    assert (await turn(clerk, "Thanks.")).final_output == "Welcome."
    [result] = script.results
    assert "It is a secret." in error_of(result)["message"]
    assert ran() == []


async def test_one_round_holds_an_approval_a_function_and_a_plain_call(turn, clerk, model, ran):
    script = model.script(Turn(calls=[REFUND, PRICE, STOCK]), Turn("All done."), Turn("Welcome."))
    clerk.tools.append(toolqs_tools({"approve": True}))

    assert (await turn(clerk, script.question)).final_output == "All done."
    assert script.results == [REFUNDED, "17.5", IN_STOCK]
    assert (await turn(clerk, "Thanks.")).final_output == "Welcome."
    assert sorted(script.results) == sorted([REFUNDED, "17.5", IN_STOCK])
    assert ran() == ["refund", "stock"]


async def test_a_run_that_paused_for_a_person_goes_on(run, clerk, model, ran):
    script = model.script(Turn(calls=[REFUND]), Turn("It is paid back."))
    clerk.tools.append(toolqs_tools())

    paused = await run(clerk, script.question)
    [request], state = paused.interruptions, paused.to_state()
    assert (request.name, ran()) == ("refund", [])
    state.approve(request)

    assert (await run(clerk, state)).final_output == "It is paid back."
    assert ran() == ["refund"]


async def test_allowed_tools_narrow_the_offer(clerk, model):
    script = model.script(Turn("Hello."))
    clerk.tools.append(toolqs_tools(allowed_tools=["stock"], require_approval="never"))

    await Runner.run(clerk, script.question)

    assert {tool["function"]["name"] for tool in script.requests[0]["tools"]} == {"price", "stock"}


async def test_a_session_gives_up_its_newest_item(client, clerk, model):
    script = model.script(Turn(calls=[STOCK]), Turn("We have twelve."))
    session = OpenAIConversationsSession(openai_client=client)
    await Runner.run(clerk, script.question, session=session)

    assert (await session.pop_item())["content"][0]["text"] == "We have twelve."
    assert [item["type"] for item in await session.get_items()] == ["message", "mcp_call"]
