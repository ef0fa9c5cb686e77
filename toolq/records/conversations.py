"""A stored conversation, without its items."""

from msgspec import Struct


class Conversation(Struct, frozen=True, kw_only=True):
    id: str
    metadata: dict[str, str]
    user: str | None = None
    """The only user among its creator and its turns. None if it has none, or several."""
    carried_group: str | None = None
    """The group in which a turn of the caller that found it runs, unless the turn names one."""
    group: str | None = None
    """The group that owns it: the first that wrote to it. It grants a turn no permission."""
