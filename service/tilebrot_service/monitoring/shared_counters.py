"""The numbers that HTTP processes share: what each holds of the budget, and what each has counted."""

import enum
import multiprocessing

import numpy as np
from numpy.typing import NDArray

CELLS = 4096


class Gauge(enum.IntEnum):
    """The first cells of a row: those that end with their process. Counters follow, and outlive it."""

    HEALTHY = 0
    BUDGET_SAMPLES = 1
    BUDGET_BYTES = 2
    RENDERS = 3
    WAITING = 4
    CACHE_BYTES = 5


class SharedCounters:
    """A row of cells for each process, in memory that has no name and so cannot be left behind.

    A process writes only its own row. So there is no lock, which a killed process might take with it.
    """

    def __init__(self, processes: int) -> None:
        self.processes = processes
        self._cells = multiprocessing.get_context("spawn").RawArray("d", processes * CELLS)

    def row(self, process: int) -> "memoryview[float]":
        return memoryview(self._cells).cast("B").cast("d")[process * CELLS : (process + 1) * CELLS]

    def total(self, cell: int) -> float:
        return float(sum(self._cells[cell::CELLS]))

    def totals(self) -> NDArray[np.float64]:
        totals: NDArray[np.float64] = np.asarray(self._cells).reshape(-1, CELLS).sum(axis=0)
        return totals

    def write_off(self, process: int) -> None:
        """Gives back whatever a process held when it ended."""
        row = self.row(process)
        for gauge in Gauge:
            row[gauge] = 0
