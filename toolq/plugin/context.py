"""What a tool can know about the call that it serves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True, kw_only=True, slots=True)
class Context:
    """Handed to a tool's parameter of this type. The model neither sees nor sets it."""

    call_id: str
    """The same on every attempt, so it can serve as an idempotency key."""
    service: str
    user: str | None
    group: str | None
    approved_by: str | None = None
    """The user who approved the call. None if it needed no approval, or no user was named."""
    deadline: datetime
    """When the call is killed."""
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """`Tools.<name>.Settings` from the config, as text. A `Settings` parameter is typed instead."""
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Those of the end user's that the tool declares and the request carries."""
