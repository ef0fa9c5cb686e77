"""How many runs one orchestrator takes on."""

from collections import Counter

from orchestrator.loop.failures import RunFailed
from toolq import open_files
from toolq.config import Config
from toolq.records.runs import Run, RunKind
from toolq.records.terms import Failure

TOO_MANY_RUNS = "too_many_runs"
_FILES_FOR_ALL_ELSE = 50


class Capacity:
    def __init__(self, config: Config) -> None:
        self._most = config.tool_system.max_runs_in_flight
        # By default a quarter is kept free of any one service.
        usual = config.tool_system.max_runs_in_flight_per_service or max(1, self._most * 3 // 4)
        self._usual, self._services = usual, config.services
        self._runs = Counter[str]()
        """By service."""
        self._files = _FILES_FOR_ALL_ELSE
        """That may be open at once, if every run asks the model."""

    def require_room(self, run: Run) -> None:
        service = run.caller.service
        own = self._services[service].max_runs_in_flight if service in self._services else None
        if self._runs[service] >= (most := own or self._usual):
            raise _overloaded(f"This service has {most} runs in flight")
        if self._runs.total() >= self._most:
            raise _overloaded(f"toolq has {self._most} runs in flight")
        if open_files.are_running_out(promised=self._files):
            raise _overloaded(f"toolq needs nearly {open_files.limit()} open files (`ulimit -n`)")

    def take(self, run: Run) -> None:
        self._runs[run.caller.service] += 1
        self._files += _files_for(run)

    def give_back(self, run: Run) -> None:
        self._runs[run.caller.service] -= 1
        self._files -= _files_for(run)


def _files_for(run: Run) -> int:
    """A socket to its client, and one to the model."""
    return (not run.handling.background) + (run.kind is not RunKind.DIRECT_CALL)


def _overloaded(state: str) -> RunFailed:
    message = f"{state} on this orchestrator, which is the limit. Try again shortly."
    return RunFailed(
        Failure(code=TOO_MANY_RUNS, message=message, status=429, may_pass=True, retry_after=1)
    )
