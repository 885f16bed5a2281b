"""What all of a service's HTTP processes share."""

from typing import NamedTuple, Self

from tilebrot_gpu.host.worker_sharing import Seat
from tilebrot_gpu.outcomes import OutcomeStore
from tilebrot_service.monitoring.shared_counters import SharedCounters

OUTCOMES_SHARE = 0.75  # of the cache's budget, at most. A tile's outcomes are many times the size of its picture


class Shared(NamedTuple):
    counters: SharedCounters
    outcomes: OutcomeStore
    seat: Seat | None = None  # one process's way to the workers; with none, it starts its own

    @classmethod
    def among(cls, processes: int, cache_bytes: int) -> Self:
        return cls(SharedCounters(processes), OutcomeStore(int(OUTCOMES_SHARE * cache_bytes)))
