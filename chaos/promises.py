"""The checks. Each is named for what must hold, and yields the cases in which it doesn't."""

from collections import Counter
from collections.abc import Callable, Iterator
from operator import itemgetter

from chaos.evidence import Evidence, grouped
from chaos.model import OUTPUT_TOKENS, answer_to
from chaos.site import BUDGETED, DRAWS_PER_USER, STALL_TIMEOUT, TOKEN_BUDGET

Check = Callable[[Evidence], Iterator[str]]
_IDEMPOTENT = "look_up", "linger"
_MOST_ATTEMPTS = 3
_MOST_LATENESS = 1
"""Seconds by which a timeout may be late."""


def nothing_accepted_is_lost(seen: Evidence) -> Iterator[str]:
    for run in seen.runs:
        if not run["ended_at"]:
            yield f"{run['request']} is still {run['status']}"
    yield from (f"{name} never finished" for name in seen.trial.load.unfinished)
    for request in seen.trial.load.requests:
        if not request.answer and (request.has_a_key or not request.refusal):
            yield f"{request.name} got {request.refusal or 'no answer'}"
    for turns, said in seen.trial.load.transcripts:
        if said != [text for turn in turns for text in (turn.name, turn.answer)]:
            yield f"the conversation of {turns[0].name} holds {said}"


def every_call_has_one_result(seen: Evidence) -> Iterator[str]:
    yield from seen.trial.model.illegal_histories
    for call in seen.tool_calls:
        if call["status"] != "ended" or call["outcome"] != call["outcome_told"]:
            yield f"{call['tool']} of {call['request']}: {call['outcome']}, {call['outcome_told']}"
        elif call["tool"] == "linger" and call["content"] != "second attempt":
            yield f"linger of {call['request']} kept a late result: {call['content']}"


def no_call_ran_twice_unless_idempotent(seen: Evidence) -> Iterator[str]:
    starts = seen.starts()
    # By request, since a retry that is wrongly let through makes new calls.
    for (request, tool), times in Counter((each.request, each.event) for each in starts).items():
        if times > 1 and tool not in _IDEMPOTENT:
            yield f"{tool} of {request} ran {times} times"
    for call, times in Counter(each.call for each in starts).items():
        if times > _MOST_ATTEMPTS:
            yield f"{call} ran {times} times"


def no_finished_model_call_was_repeated(seen: Evidence) -> Iterator[str]:
    runs = Counter(run["request"] for run in seen.runs)
    for call in seen.model_calls:
        request, round, ended_at = call["request"], call["round"], call["ended_at"]
        if call["status"] != "completed" or runs[request] > 1:  # A retry may start afresh.
            continue
        # What one of these was about to send may arrive at any later time.
        stuck = {
            fault.part for fault in seen.trial.faults if fault.began_at < ended_at < fault.mended_at
        }
        for prompting in seen.trial.model.promptings[request, round]:
            if prompting.at > ended_at and prompting.sender not in stuck:
                yield f"{prompting.sender} sent round {round} of {request} after it had ended"


def no_quota_was_overrun(seen: Evidence) -> Iterator[str]:
    draws = Counter(effect.user for effect in seen.effects if effect.event == "draw")
    for user, times in draws.items():
        if times > DRAWS_PER_USER:
            yield f"{user} drew {times} times"
    claimed = sum(call["attempts"] > 0 for call in seen.tool_calls if call["tool"] == "draw")
    if not draws.total() <= seen.draws_charged <= claimed:
        yield f"{seen.draws_charged} draws were charged, {claimed} claimed and {draws.total()} run"


def no_budget_was_exceeded_by_more_than_one_call(seen: Evidence) -> Iterator[str]:
    yield from (f"{key} is still reserved" for key in seen.reserved_keys)
    completed = (call for call in seen.model_calls if call["status"] == "completed")
    for user, calls in grouped(completed, itemgetter("user_id")).items():
        tokens = [call["input_tokens"] + call["output_tokens"] for call in calls]
        if (charged := seen.tokens_charged.get(user, 0)) < sum(tokens):
            yield f"{user} used {sum(tokens)} tokens, and was charged {charged}"
        if user.startswith(BUDGETED) and sum(tokens) - max(tokens) >= TOKEN_BUDGET:
            yield f"{user} used {tokens} tokens of {TOKEN_BUDGET}"


def every_request_to_the_model_was_charged(seen: Evidence) -> Iterator[str]:
    recorded = grouped(seen.model_calls, itemgetter("request", "round"))
    for key, promptings in seen.trial.model.promptings.items():
        if promptings and not any(call["tokens_with_estimates"] for call in recorded[key]):
            yield f"{key} reached the model, and has no tokens on record"


def state_equals_the_committed_calls(seen: Evidence) -> Iterator[str]:
    done = (call for call in seen.tool_calls if (call["tool"], call["outcome"]) == ("tally", "ok"))
    by_user = grouped(done, itemgetter("user_id"))
    for user in by_user.keys() | seen.tallies.keys():
        counts, stored = (
            sorted(int(call["content"]) for call in by_user[user]),
            seen.tallies.get(user),
        )
        if counts != list(range(1, (stored or 0) + 1)):
            yield f"{user} was told {counts}, and the state is {stored}"


def tool_usage_equals_the_ledger(seen: Evidence) -> Iterator[str]:
    starts = Counter(effect.call for effect in seen.starts())
    for call in seen.tool_calls:
        times = starts.pop(call["id"], 0)
        # A worker may die between its claim and the tool's start.
        if not (call["outcome"] == "ok") <= times <= call["attempts"]:
            yield f"{call['tool']} of {call['request']} ran {times} times in {call['attempts']}"
    for call_id in starts:
        yield f"{call_id} ran, and isn't on record"


def model_usage_equals_the_models_count(seen: Evidence) -> Iterator[str]:
    promptings = seen.trial.model.promptings
    on_record = grouped(seen.model_calls, itemgetter("request", "round"))
    for place in promptings.keys() | on_record.keys():
        attempts = sum(call["attempts"] for call in on_record[place])
        if len(promptings[place]) > attempts:
            yield f"{place} was sent {len(promptings[place])} times, with {attempts} on record"
        billed = {(prompting.serial, OUTPUT_TOKENS) for prompting in promptings[place]}
        for call in on_record[place]:
            tokens = call["input_tokens"], call["output_tokens"]
            if call["status"] == "completed" and tokens not in billed:
                yield f"{place} is on record with {tokens} tokens, which no reply had"


def clients_were_told_what_was_committed(seen: Evidence) -> Iterator[str]:
    completed = (call for call in seen.model_calls if call["status"] == "completed")
    by_request = grouped(completed, itemgetter("request"))
    runs = Counter(run["request"] for run in seen.runs)
    for request in seen.trial.load.requests:
        serials = [call["input_tokens"] or 0 for call in by_request[request.name]]
        if not request.answer:
            continue
        if request.answer not in [answer_to(request.name, serial) for serial in serials]:
            yield f"{request.name} was told {request.answer!r}"
        if runs[request.name] == 1 and request.input_tokens != sum(serials):
            yield f"{request.name} was told of {request.input_tokens} tokens, not {sum(serials)}"


def streams_have_no_gap_or_repeat(seen: Evidence) -> Iterator[str]:
    for request in seen.trial.load.requests:
        numbers = [number for number, _ in request.events]
        if numbers != list(range(len(numbers))):
            yield f"{request.name} had the events {numbers}"
        elif request.events != request.replayed_events:
            yield f"{request.name} was told differently the second time"


def nothing_failed_unexpectedly(seen: Evidence) -> Iterator[str]:
    for part, lines in seen.logs.items():
        yield from (f"{part}: {line}" for line in lines if " ERROR " in line)


def nobody_was_taken_for_dead(seen: Evidence) -> Iterator[str]:
    for part, lines in seen.logs.items():
        yield from (f"{part}: {line}" for line in lines if line.endswith(" is dead"))


def no_call_was_interrupted(seen: Evidence) -> Iterator[str]:
    for call in seen.tool_calls:
        if call["outcome"] in ("interrupted", "unavailable") or call["attempts"] > 1:
            yield f"{call['tool']} of {call['request']}: {call['outcome']} in {call['attempts']}"


def timeouts_came_on_time(seen: Evidence) -> Iterator[str]:
    last_signs = {effect.call: effect.at for effect in seen.effects}
    for start in seen.starts():
        if (seconds := last_signs[start.call] - start.at) > STALL_TIMEOUT + _MOST_LATENESS:
            yield f"{start.event} of {start.request} ran for {seconds:.1f} s"


ALWAYS: tuple[Check, ...] = (
    nothing_accepted_is_lost,
    every_call_has_one_result,
    no_call_ran_twice_unless_idempotent,
    no_finished_model_call_was_repeated,
    no_quota_was_overrun,
    no_budget_was_exceeded_by_more_than_one_call,
    every_request_to_the_model_was_charged,
    state_equals_the_committed_calls,
    tool_usage_equals_the_ledger,
    model_usage_equals_the_models_count,
    clients_were_told_what_was_committed,
    streams_have_no_gap_or_repeat,
    nothing_failed_unexpectedly,
)
WHILE_ALL_LIVE: tuple[Check, ...] = (
    *ALWAYS,
    nobody_was_taken_for_dead,
    no_call_was_interrupted,
    timeouts_came_on_time,
)
"""For a trial in which no orchestrator or worker is killed, frozen or cut off."""
