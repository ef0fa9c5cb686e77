"""`CacheTtl`: an equal call's result serves again, and equal calls in flight run once."""

import hashlib

from orchestrator.catalog import Tool
from orchestrator.gate.refusal import Refusal
from orchestrator.gate.turn import Candidate, TurnPolicy
from toolq import jsonio
from toolq.large_json import estimate_parsed_size, iterate_canonical_json
from toolq.records.calls import CachedResult
from toolq.records.results import Outcome, Result
from toolq.records.runs import Run
from toolq.store.admissions import Sitting


def cache_key(tool: Tool, run: Run, arguments: str, salt: bytes) -> str | None:
    """None if the result may depend on more than the key can hold."""
    has_credentials = run.sealed_credentials and (tool.entry.credentials or tool.policy.credentials)
    if not tool.policy.cache_ttl or tool.entry.state_name or has_credentials:
        return None
    caller = run.caller
    shared_by = {
        "user": [caller.service, caller.user, caller.group],
        "service": [caller.service],
        "global": [],
    }[tool.policy.cache_scope or "user"]
    call = [tool.name, tool.entry.version, shared_by, jsonio.loads(arguments)]
    chunks = iterate_canonical_json(call, estimate_parsed_size(arguments))
    return hashlib.sha256(b"".join([salt, *chunks])).hexdigest()


class Cache(TurnPolicy):
    async def look(self, sitting: Sitting, line: list[Candidate]) -> None:
        keys = {key for candidate in line if (key := candidate.call.cache_key)}
        self._newest: dict[str, CachedResult] = await sitting.newest_results(keys)
        self._going: set[str | None] = set()

    def judge(self, candidate: Candidate) -> Result | None:
        call, ttl = candidate.call, candidate.tool.policy.cache_ttl
        if not call.cache_key or not ttl:
            return None
        # However short the time to live, a result is fresh for the calls that waited for it.
        if (found := self._newest.get(call.cache_key)) and found.age <= max(ttl, call.waited):
            return found.result
        if call.cache_key in self._going:
            raise Refusal(Outcome.RATE_LIMITED, "An equal call is still running. Try again later.")
        return None

    def count(self, candidate: Candidate) -> None:
        self._going.add(candidate.call.cache_key)
