"""Reads what the tools in `plugins/effects.py` have done."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True, slots=True)
class Effect:
    event: str
    """A tool's name when it starts, or `tick` while `stall` goes on."""
    call: str
    request: str
    user: str
    at: float


def effects_in(folder: Path) -> list[Effect]:
    ledger = folder / "ledger"
    whole_lines = ledger.read_text().split("\n")[:-1] if ledger.exists() else []
    return [Effect(**json.loads(line)) for line in whole_lines]
