"""Celery's messages as they lie in Redis: task protocol 2 and events, in kombu's envelope.

Celery's own publisher blocks and costs far more. Writing the bytes here lets an event loop send a
whole round of tasks in one command. Tests hold them to what Celery and kombu read and write.
"""

from typing import Any

from toolq.records.calls import Ticket
from toolq.records.codec import encode

TASK_NAME = "toolq.call"
LANE_MARK = "\x06\x16"
_EVENT_EXCHANGE = "celeryev"
_EVENT_BATCH = "task.multi"
_NO_ARGUMENTS = b"[[],{},{}]"


def queue_of(pool: str) -> str:
    return f"toolq.{pool}"


def list_of(queue: str, lane: int) -> str:
    """Lanes are what kombu and Flower know as priorities, each with a list of its own."""
    return f"{queue}{LANE_MARK}{lane}" if lane else queue


def task_message(ticket: Ticket) -> bytes:
    """The task's id is the call's, and its `shadow` is the name that Flower shows."""
    headers = {
        "lang": "py",
        "task": TASK_NAME,
        "id": ticket.id,
        "shadow": ticket.tool,
        "lane": ticket.lane,
    }
    return _envelope(_NO_ARGUMENTS, headers, "", queue_of(ticket.pool), tag=ticket.id)


def event_channel(database: int) -> str:
    return f"/{database}.{_EVENT_EXCHANGE}/{_EVENT_BATCH}"


def event_message(events: list[dict[str, Any]]) -> bytes:
    return _envelope(encode(events), {}, _EVENT_EXCHANGE, _EVENT_BATCH, tag=events[0]["uuid"])


def _envelope(body: bytes, headers: dict[str, Any], exchange: str, route: str, tag: str) -> bytes:
    return encode(
        {
            "body": body,
            "content-encoding": "utf-8",
            "content-type": "application/json",
            "headers": headers,
            "properties": {
                "body_encoding": "base64",
                "delivery_info": {"exchange": exchange, "routing_key": route},
                "delivery_tag": tag,
            },
        }
    )
