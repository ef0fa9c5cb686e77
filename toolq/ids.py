"""Ids of runs, calls and processes."""

import re
from datetime import datetime
from uuid import uuid7

NIL_ID = "00000000-0000-0000-0000-000000000000"
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def new_id() -> str:
    """These sort by time, so new rows share the last page of an index."""
    return str(uuid7())


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def time_of(id: str) -> float:
    """When it was made, in seconds since 1970."""
    return int(id[:8] + id[9:13], 16) / 1000


def first_id_at(moment: datetime) -> str:
    """Ids that were made before it sort lower."""
    time = f"{max(0, int(moment.timestamp() * 1000)):012x}"
    return f"{time[:8]}-{time[8:]}-0000-0000-000000000000"
