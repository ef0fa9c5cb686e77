"""The ids of calls that go back to the caller. Each names the run that made it."""

import re
import uuid

from toolq.records.items import Call, Handover

# Clients and servers take call ids of up to 40 characters.
_REF = re.compile(r"(?:call|mcpr)_([0-9a-f]{12}7[0-9a-f]{19})[0-9a-f]{3,}")


def hand_over(run_id: str, number: int, call: Call, *, needs_approval: bool) -> Handover:
    id = f"{run_id.replace('-', '')}{number:03x}"
    ref = f"{'mcpr' if needs_approval else 'call'}_{id}"
    return Handover(id=id, ref=ref, call=call, needs_approval=needs_approval)


def run_behind(ref: str) -> str | None:
    return str(uuid.UUID(match[1])) if (match := _REF.fullmatch(ref)) else None
