"""One matrix of a render: whether it is deep, and the reference orbit that it then follows."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from gmpy2 import mpq

from tilebrot_gpu.deep.precision import needs_reference
from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.host.bands import Cuts, sampled_area
from tilebrot_gpu.job import Formula, RenderJob, Summary
from tilebrot_gpu.view import View

GetReference = Callable[[View, int, int, Formula, int], Awaitable[Reference]]


class Matrix:
    def __init__(self, job: RenderJob, view: View, formula: Formula, cuts: Cuts, pairs: bool) -> None:
        self.formula = formula
        rows, columns = sampled_area(job)
        # The whole picture decides this, so that its windows agree with it.
        self.deep = needs_reference(view, rows, columns, self.formula, pairs)
        if job.window and self.deep:
            top, left, rows, columns = cuts.sampled
            right = 2 * left + columns - (job.border.left + job.columns - job.border.right)
            down = 2 * top + rows - (job.border.top + job.rows - job.border.bottom)
            view = view.moved(mpq(right, 2), mpq(down, 2))
        self._area = view, rows, columns  # what the reference must serve
        self._reference: Reference | None = None
        self._lock = asyncio.Lock() if self.deep else None

    async def reference(self, iterations: int, get: GetReference, summary: Summary) -> Reference | None:
        """One that reaches so many iterations. All the matrix's pieces share it."""
        if self._lock is None:
            return None
        async with self._lock:
            if self._reference is None or self._reference.reach < iterations:
                start = time.perf_counter()
                self._reference = await get(*self._area, self.formula, iterations)
                summary.orbit_seconds += time.perf_counter() - start
            return self._reference

    def forget_reference(self) -> None:
        self._reference = None
