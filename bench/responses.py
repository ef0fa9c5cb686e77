"""How a conversation's cost grows with its length."""

import json
import statistics
import time

from bench.common import HEADERS, Connection, running, scripted

CONTENT = "items", "events", "conversation_items"


def newest_page_ms(connection: Connection, conversation: str) -> float:
    began = time.perf_counter()
    path = f"/v1/conversations/{conversation}/items"
    connection.request("GET", path, headers=HEADERS)
    page = connection.getresponse().read()
    took = (time.perf_counter() - began) * 1000
    assert len(json.loads(page)["data"]) == 20
    return took


def conversation_of(connection: Connection, items: int) -> str:
    messages = [{"role": "user", "content": f"Message {number}"} for number in range(items)]
    return json.load(connection.post("/v1/conversations", {"items": messages}))["id"]


def stored_bytes(stack) -> int:
    size = "SELECT coalesce(sum(pg_column_size(line.*)), 0) AS bytes FROM {} AS line"
    return sum(stack.sql(size.format(table))[0]["bytes"] for table in CONTENT)


def bytes_by_turns(stack, connection: Connection, place: dict[str, str]) -> list[int]:
    """After 50, 100 and 200 turns, each with one tool call."""
    before, sizes = stored_bytes(stack), []
    turn = {"input": scripted({"calls": [["echo", {"text": "hello"}]]}, {})["messages"]}
    for number in range(1, 201):
        response = json.load(connection.post("/v1/responses", turn | place))
        assert response["status"] == "completed"
        place = place if "conversation" in place else {"previous_response_id": response["id"]}
        if number in (50, 100, 200):
            sizes.append(stored_bytes(stack) - before)
    return sizes


with running() as stack:
    connection = Connection(stack.port)
    for name, place in (
        ("a conversation", {"conversation": conversation_of(connection, 0)}),
        ("previous responses", {}),
    ):
        print(
            f"bytes after 50, 100 and 200 turns of {name}:",
            bytes_by_turns(stack, connection, place),
        )

    sizes = {size: conversation_of(connection, size) for size in (100, 10_000)}
    times = [[newest_page_ms(connection, id) for id in sizes.values()] for _ in range(500)]
    for size, each in zip(sizes, zip(*times, strict=True), strict=True):
        print(f"the newest page of {size} items: {statistics.median(each):.2f} ms")
