"""One call of the model, from its budget to its reply."""

from contextlib import aclosing
from copy import replace

from orchestrator.gate import Gate
from orchestrator.loop.events import Spoke
from orchestrator.loop.failures import TIMED_OUT, RunFailed
from orchestrator.loop.journal import Journal
from orchestrator.loop.metering import CallMeter
from orchestrator.loop.pictures import newest_pictures
from orchestrator.models import Prompt, Reply, Text
from orchestrator.models.attempt import Attempt
from orchestrator.models.failures import ModelError
from orchestrator.models.route import Route
from toolq.heartbeat import Heartbeat
from toolq.ids import new_id
from toolq.records.items import Item, Message, Reasoning
from toolq.records.runs import ModelCall, Status
from toolq.sizes import estimate_size
from toolq.store.files import FileStore

_MAX_ROUNDS_PAST_CALL_LIMIT = 3
"""In which the model may still call the client's functions. Then it must answer in text."""


class Asker:
    record: ModelCall | None = None
    """Of the newest call, once that has ended, and also if it failed."""

    def __init__(
        self, journal: Journal, route: Route, gate: Gate, files: FileStore, heartbeat: Heartbeat
    ) -> None:
        self.route = route
        self._journal = journal
        self._gate = gate
        self._files = files
        self._heartbeat = heartbeat
        self._pictures: dict[str, str] = {}
        self._rounds_past_call_limit = 0
        # An earlier owner may have sent the call that is due, unless it died in the round before.
        self._may_have_been_sent = bool(journal.model_calls) and not journal.round

    def plan_first_call(self, history: list[Item]) -> ModelCall:
        attempt = self.route.prepare_attempt(self._build_prompt(history))
        return self._plan_call(0, attempt.input_size.estimated_tokens)

    def plan_next_call(self, previous: ModelCall) -> ModelCall:
        """Its estimated input lacks the tool results, which don't exist yet."""
        usage = previous.usage or previous.estimate
        return self._plan_call(previous.round + 1, usage.total_tokens if usage else 0)

    def _plan_call(self, round: int, input_tokens: int) -> ModelCall:
        return ModelCall(
            round=round,
            model=self.route.model,
            pending_tokens=input_tokens,
            pending_cost=self.route.estimate_input_cost(input_tokens),
        )

    async def ask(self, history: list[Item]) -> Reply:
        """Makes the call that is on record. The reply has no calls if it was told to answer."""
        journal, message = self._journal, new_id()
        meter = CallMeter(
            journal, self._gate, self._heartbeat, may_have_been_sent=self._may_have_been_sent
        )
        self._may_have_been_sent, status = False, Status.FAILED
        held: list[Text] = []
        try:
            if self.route.takes_images:
                self._pictures = await newest_pictures(
                    self._files, history, journal.run.caller, self._pictures
                )
            prompt = self._apply_limits(self._build_prompt(history))
            async with aclosing(self.route.reply(prompt)) as pieces:
                async for piece in pieces:
                    if isinstance(piece, Attempt):
                        await meter.begin_attempt(piece)
                        journal.is_asking = True
                        # A client that stops reading must not hold a budget's reservation longer.
                        journal.limit_backpressure(piece.config.timeout)
                    elif isinstance(piece, Reply):
                        reply, status = piece, Status.COMPLETED
                    # Only the answer has the structure, and a reply may still end in calls.
                    elif not journal.terms.is_structured:
                        await journal.tell(
                            Spoke(id=message, text=piece.text, logprobs=piece.logprobs)
                        )
                    else:
                        held.append(piece)
        except ModelError as error:
            raise (RunFailed(TIMED_OUT) if journal.is_past_its_deadline else error) from None
        finally:
            journal.feed.deadline = journal.deadline
            self.record = journal.uncommitted_call = meter.finish(status)

        if reply.calls and prompt.parameters.get("tool_choice") == "none":
            reply = _without_its_calls(reply)
        said = _with_an_id(reply, message, only_the_answer=journal.terms.is_structured)
        if held and not reply.calls and isinstance(answer := said[-1], Message) and answer.content:
            scores = [score for piece in held for score in piece.logprobs]
            await journal.tell(Spoke(id=message, text=str(answer.content), logprobs=scores))
        return replace(reply, said=said)

    def _apply_limits(self, prompt: Prompt) -> Prompt:
        """Past the call limit, only the client's functions stay callable."""
        journal, run = self._journal, self._journal.run
        if journal.calls_made > self._gate.get_call_limit(run.caller, run.scope):
            self._rounds_past_call_limit += 1
        max_rounds_past_limit = _MAX_ROUNDS_PAST_CALL_LIMIT if prompt.functions else 0
        if (
            self._rounds_past_call_limit > max_rounds_past_limit
            or max(journal.model_calls) >= self._gate.max_rounds
        ):
            return replace(prompt, parameters=prompt.parameters | {"tool_choice": "none"})
        return replace(prompt, tools=()) if self._rounds_past_call_limit else prompt

    def _build_prompt(self, history: list[Item]) -> Prompt:
        journal, terms = self._journal, self._journal.terms
        parameters = dict(terms.parameters)
        if journal.calls_made and parameters.get("tool_choice") != "none":
            parameters.pop("tool_choice", None)  # A forced choice would never let it answer.
        tools = self._gate.offer(journal.run.caller, journal.run.scope.only)
        if hidden := {function.name for function in terms.functions}:
            tools = tuple(tool for tool in tools if tool.name not in hidden)
        if terms.instructions:
            history = [Message(role="system", content=terms.instructions), *history]
        return Prompt(
            items=history,
            tools=tools,
            functions=terms.functions,
            parameters=parameters,
            pictures=self._pictures,
            stream=terms.stream,
            may_trim=terms.may_trim,
            deadline=journal.deadline,
            size=journal.reservation.size + estimate_size(journal.outputs),
        )


def _without_its_calls(reply: Reply) -> Reply:
    if not any(isinstance(item, Message) for item in reply.said):
        raise ModelError(
            "The model went on calling tools when told to answer.", code="model_would_not_answer"
        )
    # Its text may only lead up to them.
    return replace(reply, calls=[], finish_reason="length")


def _with_an_id(reply: Reply, id: str, *, only_the_answer: bool) -> list[Reasoning | Message]:
    """On the messages that the caller is to see. A reply with no calls ends in one."""
    said = list(reply.said)
    while not reply.calls and said and not isinstance(said[-1], Message):
        said.pop()
    if not (said or reply.calls):
        said.append(Message(role="assistant", content=""))
    for at, item in enumerate(said):
        is_answer = not reply.calls and at == len(said) - 1
        if isinstance(item, Message) and (is_answer or (item.content and not only_the_answer)):
            said[at] = replace(item, id=id)
    return said
