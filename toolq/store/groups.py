"""`Caller.owning_group` and `Caller.can_access` in SQL."""

import sqlalchemy as sa

UUID_PATTERN = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"

# A conversation may get its group after a turn has run.
RUN_OWNING_GROUP = """coalesce(
    runs.group_id, runs.inherited_group_id,
    (SELECT group_id FROM conversations WHERE conversations.id = runs.conversation_id)
)"""


def format_state_group(key: str, stored_group: str) -> str:
    """Return an expression for a state's owning group: `stored_group`, else its conversation's."""
    conversation_id = f"""substring({key} FROM '"conversation","conv_({UUID_PATTERN})"]$')"""
    return f"""coalesce({stored_group}, (
        SELECT conversations.group_id FROM conversations
        WHERE conversations.id = CAST({conversation_id} AS uuid)
            AND conversations.service = {key}::json ->> 0
    ))"""


def build_group_filter(column: sa.ColumnElement[str], group: str | None) -> sa.ColumnElement[bool]:
    return sa.func.coalesce(column, group) == group if group else sa.true()


def format_group_filter(column: str) -> str:
    """Return the condition for a statement in text that has the parameter `group`."""
    return f"({column} <> CAST(:group AS text)) IS NOT TRUE"
