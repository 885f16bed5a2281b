"""The one way from a job to a file: admission, the deadline, the pool and the encoder."""

import asyncio
import gc
import time
from collections.abc import Callable

from tilebrot_gpu.host.pool import Pool
from tilebrot_gpu.job import RenderJob, Summary
from tilebrot_service.errors import ProblemError
from tilebrot_service.formats.base import Parts
from tilebrot_service.formats.labels import Label
from tilebrot_service.render.admission import Admission
from tilebrot_service.render.deadlines import overdue_render
from tilebrot_service.render.plan import Plan

UNCOLLECTED_BYTES = 2**26  # of failed renders, before a collection is asked for


class Renderer:
    def __init__(self, pool: Pool, admission: Admission, deadline_seconds: float) -> None:
        self._pool = pool
        self._admission = admission
        self._seconds = deadline_seconds
        # Oldest first. One look at these on each tick costs far less than a timer for each tile.
        self._running: dict[asyncio.Task[object], tuple[float, RenderJob]] = {}
        self._expired: dict[asyncio.Task[object], ProblemError] = {}
        self._uncollected = 0

    @property
    def running(self) -> int:
        return len(self._running)

    async def render(
        self, plan: Plan, job: RenderJob, label: Callable[[Summary], Label] | None = None
    ) -> tuple[Parts, Summary]:
        task = asyncio.current_task()
        assert task
        claim = self._admission.claim_render(plan.samples, plan.encoder.peak_bytes)
        self._running[task] = time.monotonic() + self._seconds, job
        try:
            bands, summary = await self._pool.render(job, plan.encoder.begin())
            started = time.perf_counter()
            parts = await plan.encoder.assemble(bands, label(summary) if label else None)
            summary.encode_seconds += time.perf_counter() - started
            return parts, summary
        except BaseException as error:
            self._collect_after(claim.size)
            if isinstance(error, asyncio.CancelledError) and task in self._expired and not task.uncancel():
                raise self._expired[task] from None
            raise
        finally:
            del self._running[task]
            self._expired.pop(task, None)
            self._admission.release(claim)

    def _collect_after(self, size: int) -> None:
        """A failed render's bands stay in cycles of tracebacks, and the collector counts objects, not their bytes."""
        self._uncollected += size
        if self._uncollected > UNCOLLECTED_BYTES:
            self._uncollected = 0
            asyncio.get_running_loop().call_later(0.1, gc.collect)

    def end_overdue(self) -> None:
        now = time.monotonic()
        for task, (deadline, job) in self._running.items():
            if deadline > now:
                break
            if task not in self._expired:
                self._expired[task] = overdue_render(self._seconds, self._pool.orbit_progress(job))
                task.cancel()
