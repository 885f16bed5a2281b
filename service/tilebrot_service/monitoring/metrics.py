"""Prometheus metrics. Every process gives the same shared cells to the same series, so any can sum them."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    InfoMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from tilebrot_gpu.options import Observer
from tilebrot_gpu.version import VERSION
from tilebrot_service.monitoring.shared_counters import Gauge, SharedCounters

OTHER = "other"

_STATUSES = (200, 204, 301, 302, 303, 304, 307, 308, 400, 401, 404, 405, 408, 413, 415, 422, 499, 500, 501, 503, 504)
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_PIECES = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_GAUGES = {
    Gauge.HEALTHY: ("healthy_processes", "HTTP processes with a worker that can render"),
    Gauge.RENDERS: ("renders_in_progress", "Renders that have been admitted and have not ended"),
    Gauge.WAITING: ("queue_depth", "Pieces in the hands of the workers"),
    Gauge.BUDGET_SAMPLES: ("budget_samples", "Samples that large renders hold of their budget"),
    Gauge.BUDGET_BYTES: ("budget_bytes", "Bytes that large renders, uploads and unread answers hold of their budget"),
    Gauge.CACHE_BYTES: ("cache_bytes", "Bytes of cached tiles, and of the outcomes kept for recolouring"),
}
_ORBIT_COUNTERS = {
    "orbits_made": "Reference orbits made, or made longer",
    "orbit_steps": "Steps in those orbits",
    "orbit_seconds": "Time from asking for each of those until its tables were stored",
    "orbits_reused": "Times that a stored reference orbit served",
    "orbit_process_restarts": "Orbit processes that crashed or hung",
}


class Metrics(Observer, Collector):
    def __init__(self, counters: SharedCounters, process: int, routes: Iterable[str], devices: Sequence[str]) -> None:
        self._counters = counters
        self._row = counters.row(process)
        self._used = len(Gauge)
        routes = [*sorted(set(routes)), OTHER]
        statuses: list[int | str] = [*_STATUSES, OTHER]
        self._requests = {route: {status: self._allot() for status in statuses} for route in routes}
        # A histogram has a cell for each bound, one for what lies beyond them, and one for the sum.
        self._latency = {route: self._allot(len(_SECONDS) + 2) for route in routes}
        self._batches = {device: self._allot(len(_PIECES) + 2) for device in devices}
        self._device_seconds = {device: self._allot() for device in devices}
        self._restarts = {device: self._allot() for device in devices}
        self._hits, self._misses, self._starts = self._allot(), self._allot(), self._allot()
        self._recolored = self._allot()
        self._orbits = {name: self._allot() for name in _ORBIT_COUNTERS}
        self._row[self._starts] += 1

    def _allot(self, cells: int = 1) -> int:
        self._used += cells
        return self._used - cells

    def _observe(self, first: int, bounds: Sequence[float], value: float) -> None:
        self._row[first + bisect.bisect_left(bounds, value)] += 1
        self._row[first + len(bounds) + 1] += value

    def answered(self, route: str, status: int, seconds: float) -> None:
        if route not in self._requests:
            route = OTHER
        cells = self._requests[route]
        self._row[cells.get(status) or cells[OTHER]] += 1
        self._observe(self._latency[route], _SECONDS, seconds)

    def looked_up(self, hit: bool) -> None:
        self._row[self._hits if hit else self._misses] += 1

    def recolored(self) -> None:
        self._row[self._recolored] += 1

    def launched(self, device: str, pieces: int, seconds: float) -> None:
        self._observe(self._batches[device], _PIECES, pieces)
        self._row[self._device_seconds[device]] += seconds

    def restarted(self, device: str) -> None:
        self._row[self._restarts[device]] += 1

    def made_orbit(self, steps: int, seconds: float) -> None:
        for name, amount in ("orbits_made", 1), ("orbit_steps", steps), ("orbit_seconds", seconds):
            self._row[self._orbits[name]] += amount

    def reused_orbit(self) -> None:
        self._row[self._orbits["orbits_reused"]] += 1

    def restarted_orbits(self) -> None:
        self._row[self._orbits["orbit_process_restarts"]] += 1

    def collect(self) -> Iterator[Metric]:
        totals: list[float] = self._counters.totals().tolist()
        requests = CounterMetricFamily(
            "tilebrot_requests", "Requests; 499 if the client left", labels=["route", "status"]
        )
        for route, cells in self._requests.items():
            for status, cell in cells.items():
                if totals[cell]:
                    requests.add_metric([route, str(status)], totals[cell])
        yield InfoMetricFamily("tilebrot_build", "The release that is running", {"version": VERSION})
        yield requests
        yield _histogram("request_duration_seconds", "Time to answer", "route", self._latency, _SECONDS, totals)
        yield _histogram("batch_size", "Pieces in one launch", "device", self._batches, _PIECES, totals)
        yield _by_device("device_seconds", "Time on the device, by its own clock", self._device_seconds, totals)
        yield _by_device("worker_restarts", "Workers replaced after a crash or a hang", self._restarts, totals)
        yield CounterMetricFamily("tilebrot_cache_hits", "Tiles that were cached or being rendered", totals[self._hits])
        yield CounterMetricFamily(
            "tilebrot_recolored_tiles", "Misses that needed no iterating", totals[self._recolored]
        )
        yield CounterMetricFamily("tilebrot_cache_misses", "Tiles that needed a render", totals[self._misses])
        yield CounterMetricFamily("tilebrot_process_starts", "HTTP processes, replacements too", totals[self._starts])
        for name, meaning in _ORBIT_COUNTERS.items():
            yield CounterMetricFamily(f"tilebrot_{name}", meaning, totals[self._orbits[name]])
        for gauge, (name, meaning) in _GAUGES.items():
            yield GaugeMetricFamily(f"tilebrot_{name}", meaning, totals[gauge])


def _by_device(name: str, meaning: str, cells: dict[str, int], totals: list[float]) -> Metric:
    family = CounterMetricFamily(f"tilebrot_{name}", meaning, labels=["device"])
    for device, cell in cells.items():
        family.add_metric([device], totals[cell])
    return family


def _histogram(
    name: str, meaning: str, label: str, cells: dict[str, int], bounds: Sequence[float], totals: list[float]
) -> Metric:
    family = HistogramMetricFamily(f"tilebrot_{name}", meaning, labels=[label])
    names = [*(str(float(bound)) for bound in bounds), "+Inf"]
    for key, first in cells.items():
        *counts, total = totals[first : first + len(bounds) + 2]
        if any(counts):
            family.add_metric([key], list(zip(names, itertools.accumulate(counts), strict=True)), total)
    return family
