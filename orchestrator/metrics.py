"""The whole cluster's numbers, in Prometheus's format. They come from Postgres alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.utils import floatToGoString

from toolq.records.pools import PoolLoad
from toolq.records.usage import BOUNDS, Kind, Period, Trend
from toolq.store import Store

_BUCKETS = BOUNDS[::2]
"""0.001, 0.002, 0.005, 0.01 and so on: half as many series as the stored bounds would make."""
_ASPECTS = {"tool": "name", "model": "name", "status": "outcome"}
"""Of a trend, for the labels that go by another word."""
_POOL_GAUGES: dict[str, tuple[str, Callable[[PoolLoad], float]]] = {
    "queue_depth": ("Calls that lack only a place on a worker.", lambda pool: pool.queued),
    "queue_oldest_wait_seconds": (
        "How long the oldest of those has been queued.",
        lambda pool: pool.oldest_wait.total_seconds(),
    ),
    "pool_running_calls": ("Calls that are running.", lambda pool: pool.running),
    "pool_held_calls": (
        "Calls that a limit, their state or a retry's pause holds back.",
        lambda pool: pool.waiting,
    ),
    "pool_workers": ("Workers that are not known to be dead.", lambda pool: len(pool.workers)),
}


async def scrape(store: Store, pools: Sequence[str]) -> bytes:
    trends = await store.trends.read(Period.EVER, by=("name", "pool", "outcome"))
    return generate_latest(_Snapshot(trends, await store.pools.loads(pools)))


@dataclass(frozen=True)
class _Snapshot:
    trends: list[Trend]
    pools: list[PoolLoad]

    def collect(self) -> Iterator[Metric]:
        calls = [trend for trend in self.trends if trend.kind is Kind.TOOL]
        tools = _Totals(Kind.TOOL, calls, ("tool", "pool"))
        yield tools.counter("calls", "Tool calls that have ended.", also_by="outcome")
        yield tools.counter("cache_hits", "Tool calls that the cache answered.")
        yield tools.counter("cost", "The cost of priced tool calls.", unit="dollars")
        yield tools.durations("How long tool calls ran, without their wait.")

        rounds = [trend for trend in self.trends if trend.kind is Kind.MODEL]
        models = _Totals(Kind.MODEL, rounds, ("model",))
        yield models.counter("calls", "Model calls that have ended.", also_by="status")
        yield models.counter("input_tokens", "Tokens read, with the cached ones.")
        yield models.counter("cached_tokens", "Tokens read from the server's cache.")
        yield models.counter("cache_write_tokens", "Tokens written to the server's cache.")
        yield models.counter("estimated_calls", "Model calls whose tokens include an estimate.")
        yield models.counter("output_tokens", "Tokens written, with those of reasoning.")
        yield models.counter("reasoning_tokens", "Tokens of reasoning.")
        yield models.counter("cost", "The cost of priced model calls.", unit="dollars")
        yield models.durations("How long model calls took, with their retries.")

        for name, (meaning, value_of) in _POOL_GAUGES.items():
            gauge = GaugeMetricFamily(f"toolq_{name}", meaning, labels=["pool"])
            for pool in self.pools:
                gauge.add_metric([pool.name], value_of(pool))
            yield gauge


@dataclass(frozen=True)
class _Totals:
    kind: Kind
    trends: list[Trend]
    labels: tuple[str, ...]

    def counter(self, tally: str, meaning: str, *, also_by: str = "", unit: str = "") -> Metric:
        """A sum of which no part is known has no series."""
        labels = (*self.labels, also_by) if also_by else self.labels
        name = f"toolq_{self.kind}_{tally}"
        family = CounterMetricFamily(name, meaning, labels=labels, unit=unit)
        for values, trends in self._series(labels).items():
            parts = [getattr(trend.tally, tally) for trend in trends]
            if known := [part for part in parts if part is not None]:
                family.add_metric(values, float(sum(known)))
        return family

    def durations(self, meaning: str) -> Metric:
        name = f"toolq_{self.kind}_duration_seconds"
        family = HistogramMetricFamily(name, meaning, labels=self.labels)
        for values, trends in self._series(self.labels).items():
            if counts := sum((Counter(trend.durations) for trend in trends), Counter[float]()):
                buckets = [
                    (floatToGoString(most), sum(n for bound, n in counts.items() if bound <= most))  # type: ignore[no-untyped-call]
                    for most in _BUCKETS
                ]
                family.add_metric(values, buckets, sum(t.tally.seconds or 0 for t in trends))
        return family

    def _series(self, labels: Sequence[str]) -> dict[tuple[str, ...], list[Trend]]:
        series, aspects = defaultdict(list), [_ASPECTS.get(label, label) for label in labels]
        for trend in self.trends:
            series[tuple(getattr(trend, aspect) for aspect in aspects)].append(trend)
        return series
