"""One matrix of a render: whether it is deep, and the reference orbit that it then follows."""

import asyncio
from collections.abc import Awaitable, Callable

from gmpy2 import mpq

from tilebrot_gpu.deep.critical_orbit import critical_orbit
from tilebrot_gpu.deep.edges import Edges, Margins, margins_of
from tilebrot_gpu.deep.precision import needs_reference
from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.host.bands import ORIGIN_SPACING, Cuts, cuts_of, sampled_area
from tilebrot_gpu.host.concurrency import Stopwatch
from tilebrot_gpu.host.parts import is_too_wide
from tilebrot_gpu.job import Formula, RenderJob
from tilebrot_gpu.turns import Pausable
from tilebrot_gpu.view import View

GetReference = Callable[[View, int, int, Formula, int], Awaitable[Reference]]


def matrices_of(job: RenderJob, pairs: bool) -> Pausable[list["Matrix"]]:
    matrices, cuts, area = [], cuts_of(job), sampled_area(job)
    limit = job.max_iterations if isinstance(job.max_iterations, int) else job.max_iterations.ceiling
    for view, formula in zip(job.views, job.formulas, strict=True):
        critical = yield from critical_orbit(formula, limit)
        # The whole picture decides this, so that its windows agree with it.
        deep = needs_reference(view, *area, formula, pairs, critical)
        matrices.append(Matrix(job, view, formula, cuts, pairs, deep))
        yield
    return matrices


class Matrix:
    def __init__(self, job: RenderJob, view: View, formula: Formula, cuts: Cuts, pairs: bool, deep: bool) -> None:
        self.formula, self.deep, self.in_parts = formula, deep, False
        if not self.deep:
            return
        rows, columns = sampled_area(job)
        # A window's samples are counted from a point that may lie well outside it.
        counted = min(rows, ORIGIN_SPACING), min(columns, ORIGIN_SPACING)
        if job.window:
            top, left, rows, columns = cuts.sampled
            right = 2 * left + columns - (job.border.left + job.columns - job.border.right)
            down = 2 * top + rows - (job.border.top + job.rows - job.border.bottom)
            view = view.moved(mpq(right, 2), mpq(down, 2))
        self.in_parts = is_too_wide(view, max(rows, counted[0]), max(columns, counted[1]), pairs)
        self._area = view, rows, columns  # what the reference must serve
        self._held: Margins | None = None  # the reference, and its margins if it needs any
        self._getting: asyncio.Event | None = None

    async def reference(self, iterations: int, get: GetReference, stopwatch: Stopwatch) -> Reference:
        """For a deep matrix, one that reaches so many iterations. All the matrix's pieces share it."""
        # Not a lock: that would let the pieces through one at a time, and they would miss each other's launch.
        while self._getting:
            await self._getting.wait()
        if self._held is None or self._held.reference.reach < iterations:
            self._getting = getting = asyncio.Event()
            try:
                with stopwatch:
                    reference = await get(*self._area, self.formula, iterations)
            finally:
                self._getting = None
                getting.set()
            self._held = margins_of(reference, self.formula, self._area[0].depth)
        return self._held.reference

    async def measure_edges(self, reference: Reference, edges: Edges, stopwatch: Stopwatch) -> None:
        if self._held and self._held.reference == reference:
            with stopwatch:
                await self._held.measure(edges)

    def forget_reference(self) -> None:
        self._held = None
