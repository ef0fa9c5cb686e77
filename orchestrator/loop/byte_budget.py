"""Limits the request bytes that one orchestrator holds in memory, in total and per service."""

from collections import Counter
from typing import Self

from orchestrator.loop.failures import RunFailed
from toolq.config import Config
from toolq.records.terms import Failure

_GUARANTEED_FRACTION = 1 / 64


class ByteBudget:
    def __init__(self, config: Config) -> None:
        system = config.tool_system
        self._max_total = system.max_bytes_in_flight
        self._default_max = system.max_bytes_in_flight_per_service or self._max_total // 2
        self._services = config.services
        self._sizes = Counter[str]()
        """By service."""
        self._total = 0
        self.history_counts = Counter[str]()
        """By service: the reservations that hold a loaded history."""

    def add(self, service: str, size: int) -> None:
        self._sizes[service] += size
        self._total += size

    def find_exceeded_limit(self, service: str, size: int, own_size: int) -> str | None:
        """Describe the limit that `size` more bytes would exceed, for a holder of `own_size`.

        A limit never rejects its only holder, for which no retry could succeed. Nor does the total
        reject a service that is within its guaranteed fraction, so others cannot starve it.
        """
        section, used = self._services.get(service), self._sizes[service]
        max_size = (section and section.max_bytes_in_flight) or self._default_max
        if used + size > max_size and used > own_size:
            return f"This service's requests in flight would exceed {max_size:,} bytes"
        is_guaranteed = used + size <= self._max_total * _GUARANTEED_FRACTION
        if self._total + size > self._max_total and self._total > own_size and not is_guaranteed:
            return f"The requests in flight would exceed {self._max_total:,} bytes"
        return None


class Reservation:
    """The bytes of one request. It is reference-counted, since a run may outlive its request."""

    def __init__(self, budget: ByteBudget, service: str) -> None:
        self.size = 0
        self._budget = budget
        self._service = service
        self._reference_count = 1
        self._has_history = False

    def reserve(self, size: int) -> None:
        """Add `size` bytes, or raise RunFailed with status 429 if they exceed a limit."""
        if limit := self._budget.find_exceeded_limit(self._service, size, self.size):
            message = f"{limit} on this orchestrator. Try again shortly."
            raise RunFailed(
                Failure(
                    code="too_many_bytes", message=message, status=429, may_pass=True, retry_after=1
                )
            )
        self.add(size)

    def add(self, size: int) -> None:
        """Add `size` bytes regardless of the limits."""
        self.size += size
        self._budget.add(self._service, size)

    def add_history(self, size: int) -> None:
        """Add the `size` bytes of a loaded history, regardless of the limits."""
        self._has_history = True
        self._budget.history_counts[self._service] += 1
        self.add(size)

    @property
    def is_first_history(self) -> bool:
        """Whether no run of this service holds a history, whose end could free any bytes."""
        return not self._budget.history_counts[self._service]

    def retain(self) -> Self:
        self._reference_count += 1
        return self

    def release(self) -> None:
        self._reference_count -= 1
        if not self._reference_count:
            self.add(-self.size)
            self._budget.history_counts[self._service] -= self._has_history
