"""Decides when a host has run out of a resource, or soon will, and must be recycled.

High usage alone is no reason, since a loaded model or a full cache looks the same. A leak is
growth that repeats, and it is judged against the headroom that remains.
"""

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from toolq.records.results import Outcome
from workers.hosts.messages import HostMessage
from workers.hosts.usage import Usage, measure_usage

_MAX_CALLS_PER_SAMPLE = 128
_MAX_SAMPLE_AGE_SECONDS = 1.0
_STEP_MARGIN = 1.25
_MIN_HEADROOM_SHARE = 0.05
"""Of the capacity that a leak could use. The rest is kept for the calls' working memory."""
_SAFE_USAGE_SHARE = 0.9
_MAX_UNCONFIRMED_RECYCLES = 3
_MAX_CONSECUTIVE_FAILURES = 3
_SCANNED_CHARACTERS = 4096
_EXHAUSTION_TEXT = re.compile(
    "MemoryError|ENOMEM|[Cc]annot allocate memory|can't allocate memory|bad_alloc"
    "|[Aa]llocation failed|Failed to allocate memory|EMFILE|ENFILE|[Tt]oo many open files"
    "|can't start new thread|unable to create (new )?native thread|ERR_WORKER_INIT_FAILED"
)


@dataclass(slots=True)
class LeakHistory:
    """What a plugin's earlier hosts have shown."""

    unconfirmed_recycle_count: int = 0
    is_confirmed: bool = False


class _Gauge:
    """Follows the peak usage of one resource in one process."""

    def __init__(self, resource: str, usage: Usage) -> None:
        self.resource = resource
        self._usage = usage
        self._baseline = self._peak = usage.used
        self._largest_steps = [0, 0, 0]

    def __str__(self) -> str:
        unit = " KiB" if self.resource == "memory" else ""
        return f"{self.resource} ({self._usage.used:,} of {self._usage.limit:,}{unit})"

    def update(self, usage: Usage) -> bool:
        """Returns whether the peak has risen."""
        self._usage, step = usage, usage.used - self._peak
        if step > 0:
            self._peak = usage.used
            self._largest_steps = sorted((*self._largest_steps, step), reverse=True)[:3]
        return step > 0

    @property
    def is_full(self) -> bool:
        return 0 <= self._headroom <= self._usage.limit // 1000

    @property
    def is_high(self) -> bool:
        return self._usage.used > _SAFE_USAGE_SHARE * self._usage.limit

    @property
    def is_near_limit(self) -> bool:
        """Whether exhaustion could explain a failure."""
        return self.is_high or self._headroom < _STEP_MARGIN * self._largest_steps[0]

    @property
    def is_running_out(self) -> bool:
        """The two largest steps don't count, since they may be lazy initialization."""
        first, second, repeated_step = self._largest_steps
        leaked = self._peak - self._baseline - first - second
        reserve = max(_STEP_MARGIN * repeated_step, _MIN_HEADROOM_SHARE * (leaked + self._headroom))
        return repeated_step > 0 and self._headroom < reserve

    @property
    def _headroom(self) -> int:
        return self._usage.limit - self._usage.used


class LeakMonitor:
    """For one host. Its checks return the cause for which to recycle the host, or None."""

    def __init__(
        self,
        history: LeakHistory,
        *,
        reports_exhaustion: bool,
        measure: Callable[[int], dict[str, Usage]] = measure_usage,
    ) -> None:
        """`reports_exhaustion` says that the host sees every exception that its tools catch."""
        self._history = history
        self._reports_exhaustion = reports_exhaustion
        self._measure = measure
        self._gauges: dict[int, dict[str, _Gauge]] = {}
        self._near_limit_gauge: _Gauge | None = None
        self._failure_counts: Counter[str] = Counter()
        self._has_ignored_forecast = False
        self._calls_per_sample = self._calls_until_sample = 1
        self._sample_deadline = 0.0
        self.has_lost_process = False
        """Set when a tracked process has exited. Another may have replaced it."""

    def track_processes(self, pids: list[int]) -> None:
        """The current usage of a process that is new becomes its baseline."""
        for pid in pids:
            if pid not in self._gauges and (usages := self._measure(pid)):
                self._gauges[pid] = {name: _Gauge(name, usage) for name, usage in usages.items()}

    def check_answer(self, tool: str, answer: HostMessage) -> str | None:
        if resource := answer.get("exhausted"):
            self._history.is_confirmed |= self._has_ignored_forecast
            return f"it ran out of {resource[:50]}"
        content, outcome = answer["result"]["content"], answer["result"]["outcome"]
        has_failed = outcome is not Outcome.OK or content.startswith('{"success":false')
        # A tool may also return the error as its result. In Python, only a native library's own
        # exception type escapes the host's notice.
        is_suspect = has_failed or (self._near_limit_gauge and not self._reports_exhaustion)
        match = _EXHAUSTION_TEXT.search(content, 0, _SCANNED_CHARACTERS) if is_suspect else None
        is_unexplained = has_failed and not self._reports_exhaustion
        if (self._is_sample_due() or match or is_unexplained) and (cause := self.sample()):
            return cause
        if match and self._near_limit_gauge:  # The text alone may just quote an argument.
            self._history.is_confirmed |= self._has_ignored_forecast
            return f"a call reported {match[0]!r}"
        return None if self._reports_exhaustion else self._check_failures(tool, has_failed)

    def sample(self) -> str | None:
        gauges, grown = [], []
        for pid, by_resource in list(self._gauges.items()):
            if not (usages := self._measure(pid)):
                del self._gauges[pid]
                self.has_lost_process = True
            gauges += [by_resource[name] for name in usages]
            grown += [
                by_resource[name] for name in usages if by_resource[name].update(usages[name])
            ]
        if grown:
            self._schedule_sample(1)
        self._near_limit_gauge = next((gauge for gauge in gauges if gauge.is_near_limit), None)
        for gauge in grown:
            if gauge.is_full:
                return f"it ran out of {gauge}"
            if gauge.is_running_out and self._accept_forecast(gauge):
                return f"it is running out of {gauge}"
        return None

    def _is_sample_due(self) -> bool:
        """Counts a call. The interval doubles with each sample, until one finds growth."""
        self._calls_until_sample -= 1
        if self._calls_until_sample > 0 and time.monotonic() < self._sample_deadline:
            return False
        self._schedule_sample(min(2 * self._calls_per_sample, _MAX_CALLS_PER_SAMPLE))
        return True

    def _schedule_sample(self, call_count: int) -> None:
        self._calls_per_sample = self._calls_until_sample = call_count
        self._sample_deadline = time.monotonic() + _MAX_SAMPLE_AGE_SECONDS

    def _accept_forecast(self, gauge: _Gauge) -> bool:
        """A cache that fills in large steps looks like a leak until it stops growing.

        So after a few recycles a host runs on, and shows which it is. That takes a host whose
        failure is sure to be noticed.
        """
        history = self._history
        if gauge.is_high or history.is_confirmed or not self._reports_exhaustion:
            return True
        self._has_ignored_forecast = history.unconfirmed_recycle_count >= _MAX_UNCONFIRMED_RECYCLES
        history.unconfirmed_recycle_count += not self._has_ignored_forecast
        return not self._has_ignored_forecast

    def _check_failures(self, tool: str, has_failed: bool) -> str | None:
        """For an error whose text hides its cause."""
        if not (has_failed and self._near_limit_gauge):
            self._failure_counts.pop(tool, None)
            return None
        self._failure_counts[tool] += 1
        if self._failure_counts[tool] < _MAX_CONSECUTIVE_FAILURES:
            return None
        return f"calls keep failing while it is short of {self._near_limit_gauge}"
