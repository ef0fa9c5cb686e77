from datetime import UTC, date, datetime

from tests.tools.plugins.confiding import backwards
from tests.tools.plugins.remembering import count
from toolq.testing import RecordingWriter, make_context, make_state


async def test_a_tool_is_called_with_a_made_context():
    context = make_context(user="ann", credentials={"GitHub": "abc"})
    assert await backwards(context) == {"GitHub": "cba"}
    assert context.user == "ann" and context.deadline > datetime.now(UTC)
    assert context.call_id != make_context().call_id and "abc'" not in repr(context)


def test_a_tool_is_called_with_a_made_state():
    state = make_state(count=4)
    assert count(state) == 5 and state.state == {"count": 5}


def test_the_writer_records_what_a_client_would_get():
    writer, status = RecordingWriter(), {"day": date(2025, 7, 6)}
    for status["done"] in (1, 2):
        writer.put(status)
    assert writer.payloads == [{"day": "2025-07-06", "done": 1}, {"day": "2025-07-06", "done": 2}]
