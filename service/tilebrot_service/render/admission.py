"""Which work is let in. What does not fit is refused at once, so nothing queues without bound."""

import contextlib
from typing import NamedTuple

from tilebrot_service.errors import ProblemError, overloaded
from tilebrot_service.monitoring.shared_counters import Gauge, SharedCounters
from tilebrot_service.settings import Settings

# A render is light up to here: a 1,024-pixel tile of doubles, or a 512-pixel one with 2 x 2 antialiasing.
LIGHT_SAMPLES = 2**20
LIGHT_BYTES = 2**23
# Light renders larger than a 512-pixel tile turn to the reserve last, since a few dozen of them would fill it.
TILE_SAMPLES = 2**18
# Even one pixel has its price in bookkeeping.
LEAST_SAMPLES = 2**14


class Claim(NamedTuple):
    samples: int
    size: int
    light: bool


class Admission:
    """Light renders draw on their process's own reserve; all else draws on one budget for the whole service."""

    def __init__(self, settings: Settings, counters: SharedCounters, process: int) -> None:
        self._counters = counters
        self._row = counters.row(process)
        self._budget_samples = settings.budget_samples
        self._budget_bytes = int(settings.budget_bytes)
        self._free_samples = settings.reserve_samples
        self._free_bytes = settings.reserve_bytes // counters.processes
        self._light_renders = 0

    def claim_render(self, samples: int, size: int) -> Claim:
        if samples > LIGHT_SAMPLES or size > LIGHT_BYTES:
            return self.claim_budget(samples, size)
        if samples > TILE_SAMPLES:
            with contextlib.suppress(ProblemError):
                return self.claim_budget(samples, size)
        return self.claim_reserve(max(samples, LEAST_SAMPLES), size)

    def claim_reserve(self, samples: int, size: int) -> Claim:
        if self._light_renders and (samples > self._free_samples or size > self._free_bytes):
            raise overloaded("too many renders are waiting", 1)
        self._light_renders += 1
        self._free_samples -= samples
        self._free_bytes -= size
        return Claim(samples, size, True)

    def claim_budget(self, samples: int, size: int) -> Claim:
        # No request is charged the whole budget, so an idle service admits any, and leaves room beside it.
        claim = Claim(min(samples, self._budget_samples * 3 // 4), min(size, self._budget_bytes * 3 // 4), False)
        # Writing before reading means that of two processes that race, at least one sees the other.
        self._row[Gauge.BUDGET_SAMPLES] += claim.samples
        self._row[Gauge.BUDGET_BYTES] += claim.size
        if (
            self._counters.total(Gauge.BUDGET_SAMPLES) > self._budget_samples
            or self._counters.total(Gauge.BUDGET_BYTES) > self._budget_bytes
        ):
            self.release(claim)
            raise overloaded("other large requests hold its budget", 2)
        return claim

    def release(self, claim: Claim) -> None:
        if claim.light:
            self._light_renders -= 1
            self._free_samples += claim.samples
            self._free_bytes += claim.size
        else:
            self._row[Gauge.BUDGET_SAMPLES] -= claim.samples
            self._row[Gauge.BUDGET_BYTES] -= claim.size
