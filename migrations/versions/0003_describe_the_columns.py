"""Describe each column of the public tables and views."""

from alembic import op

revision = "0003"
down_revision = "0002"

WHOSE = {
    "service": "The service whose key made the request.",
    "user_id": "The end user, as the service names them. Null if it named none.",
    "group_id": "The end user's group. Null if the service named none.",
}
TOKENS = {
    "input_tokens": "Tokens read, cached ones too. Null if unknown.",
    "output_tokens": "Tokens written, reasoning too. Null if unknown.",
    "cached_tokens": "Those of input_tokens that the server had cached.",
    "reasoning_tokens": "Those of output_tokens that went on reasoning.",
}
DAILY = {
    **WHOSE,
    "day": "The day on which the calls ended, in QuotaTimeZone.",
    "cost": "US dollars, for the calls whose cost is known. Null if none's is.",
    "unpriced_calls": "Calls that are left out of cost, since theirs is unknown.",
}

COMMENTS = {
    "TABLE runs": {
        "": "A row for each chat completion, response and single call.",
        **WHOSE,
        "id": "A version 7 UUID. A response's id is this after resp_.",
        "kind": "chat_completion, response or direct_call.",
        "status": "queued, running, completed, failed, cancelled or interrupted.",
        "error_code": "Why it failed.",
        "background": "Whether it was started with background: true.",
        "stored": "False if its content went when it ended.",
        "conversation_id": "The conversation of which it is a turn.",
        "previous_id": "The run that previous_response_id named.",
        "traceparent": "Its span, in the W3C's form. Null while tracing is off.",
        "created_at": "When it was accepted.",
        "ended_at": "Null while it lasts.",
        "owner": "Internal: the orchestrator that drives it.",
        "epoch": "Internal: rises each time that it is taken from its owner.",
        "idempotency_key": "Internal: a salted digest of its Idempotency-Key.",
        "request_digest": "Internal: a salted digest of its request, to know a repeat.",
        "inputs": "Internal: how many of its items came with the request.",
        "webhook_due_at": "Internal: when its webhook is next sent.",
        "webhook_attempts": "Internal: how often its webhook has been tried.",
    },
    "TABLE model_calls": {
        "": "A row for each round in which a run asks the model.",
        **WHOSE,
        **TOKENS,
        "run_id": "Its run.",
        "round": "Its place in the run, from 0.",
        "model": "The name that was sent to the server. After a fallback, the last one.",
        "status": "running, completed, failed, cancelled or interrupted.",
        "attempts": "Requests sent for it. 0 if a token budget stopped it.",
        "cost": "US dollars, at the price of the time. Null if the price or tokens are unknown.",
        "created_at": "When it was planned, which is before the tool calls that lead to it.",
        "started_at": "When its first request was sent. Null if it was cut off.",
        "ended_at": "Null while it lasts.",
        "latency": "From started_at to ended_at, with any retries.",
    },
    "TABLE tool_calls": {
        "": "A row for each tool call, also one that was refused or answered from the cache.",
        **WHOSE,
        "id": "A version 7 UUID, and its task's id in Flower.",
        "run_id": "Its run.",
        "parent_id": "The chain's call, for one of its steps.",
        "tool": "The tool's name.",
        "status": "waiting, queued, running or ended.",
        "outcome": "ok or an error code, once it has ended.",
        "cached": "Whether the cache answered it.",
        "pool": "Null for a chain, and for a call that was refused at once.",
        "worker": "The worker of its last attempt, by its name in Flower.",
        "attempts": "How often a worker has claimed it.",
        "free_attempts": "Those of its attempts that surely cost nothing.",
        "retries": "How many more attempts its policy allowed after a failure.",
        "idempotent": "Whether it was allowed to run twice.",
        "timeout": "The limit on each attempt.",
        "created_at": "When it was asked for.",
        "started_at": "When its last attempt was claimed. Null if it never ran.",
        "ended_at": "Null while it lasts.",
        "queue_time": "From created_at to started_at, with any wait for a limit or a retry.",
        "run_time": "From started_at to ended_at.",
        "price": "The tool's PricePerCall at the time, in US dollars.",
        "cost": "The price, for each attempt that wasn't free. Null if there is no price.",
        "position": "Internal: its place among its run's items.",
        "result_position": "Internal: its result's place.",
        "max_wait": "Internal: set if it must wait for its turn.",
        "not_before": "Internal: when it last became free to run, or will.",
        "published_at": "Internal: when its task was last sent.",
        "worker_id": "Internal: the process that has claimed it.",
        "state_key": "Internal: the state that it works on.",
        "cache_key": "Internal: a salted digest, the same for equal calls.",
        "quota_keys": "Internal: the quotas that it was charged to.",
        "approval": "Internal: the approval that it has used up.",
    },
    "VIEW tool_usage_daily": {
        "": "Tool calls that have ended, by day, tool and caller. Always current, never pruned.",
        **DAILY,
        "tool": "The tool's name.",
        "calls": "All of them, whatever their outcome.",
        "errors": "Those that ended tool_error, timeout, cancelled, interrupted or unavailable.",
        "refusals": "Those that ended with any other error code, such as quota_exceeded.",
        "cache_hits": "Those that the cache answered.",
        "run_seconds": "Their run times, added up.",
    },
    "VIEW model_usage_daily": {
        "": "Model calls that have ended, by day, model and caller. Always current, never pruned.",
        **DAILY,
        **TOKENS,
        "model": "The name that was sent to the server. Of one over 256 bytes, 64 characters.",
        "calls": "All that were sent, whatever their status.",
        "errors": "Those that failed, or were cancelled or interrupted.",
        "uncounted_calls": "Calls that are left out of the tokens, since theirs are unknown.",
        "latency_seconds": "Their latencies, added up.",
    },
    "VIEW quota_usage_today": {
        "": "A row for each quota and token budget that has been used today, in QuotaTimeZone.",
        "tool": "Null for a token budget.",
        "scope": "Whose it is: everyone, service, user or group.",
        "service": "Null if it is everyone's.",
        "user_id": "For a user's. Null there for the one that calls with no user share.",
        "group_id": "For a group's.",
        "used": "Calls or tokens.",
        "quota": "The limit now, with any override. Null if it has been lifted.",
    },
}
"""By column. The empty name is the table's or view's own."""


def upgrade() -> None:
    for relation, comments in COMMENTS.items():
        for column, comment in comments.items():
            target = f"COLUMN {relation.split()[1]}.{column}" if column else relation
            op.get_bind().exec_driver_sql(f"COMMENT ON {target} IS $${comment}$$")
