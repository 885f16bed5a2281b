"""The one way from a job to a file: admission, the deadline, the pool and the encoder."""

import asyncio
import gc
import time
from collections.abc import Callable
from typing import NamedTuple

from tilebrot_gpu.host.pool import Pool
from tilebrot_gpu.job import RenderJob, Summary
from tilebrot_service.errors import ProblemError, overloaded
from tilebrot_service.formats.base import Parts
from tilebrot_service.formats.labels import Label
from tilebrot_service.render.admission import LIGHT_SAMPLES, Admission
from tilebrot_service.render.backlog import Backlog
from tilebrot_service.render.deadlines import overdue_render
from tilebrot_service.render.plan import Plan

UNCOLLECTED_BYTES = 2**26  # of failed renders, before a collection is asked for
# Light work overtakes the rest and is done within this time. Only what takes longer is part of a backlog.
LONGEST_TRIAL_SECONDS = 1.0
BACKLOG_RETRY_SECONDS = 5


class _Running(NamedTuple):
    admitted: float
    job: RenderJob
    samples: int
    backlog: Backlog


class Renderer:
    def __init__(self, pool: Pool, admission: Admission, deadline_seconds: float) -> None:
        self._pool = pool
        self._admission = admission
        self._seconds = deadline_seconds
        # Oldest first. One look at these on each tick costs far less than a timer for each tile.
        self._running: dict[asyncio.Task[object], _Running] = {}
        self._expired: dict[asyncio.Task[object], ProblemError] = {}
        self._uncollected = 0
        self._trial_seconds = min(LONGEST_TRIAL_SECONDS, deadline_seconds / 8)
        # Under overload half of the device's time goes to trying new tiles. Large renders are too few for that.
        self._light, self._large = Backlog(deadline_seconds / 3), Backlog(deadline_seconds)

    @property
    def running(self) -> int:
        return len(self._running)

    async def render(
        self, plan: Plan, job: RenderJob, label: Callable[[Summary], Label] | None = None
    ) -> tuple[Parts, Summary]:
        task = asyncio.current_task()
        assert task
        claim = self._admission.claim_render(plan.samples, plan.encoder.peak_bytes)
        backlog = self._light if plan.samples <= LIGHT_SAMPLES else self._large
        self._running[task] = running = _Running(time.monotonic(), job, plan.samples, backlog)
        try:
            bands, summary = await self._pool.render(job, plan.encoder.begin())
            if time.monotonic() - running.admitted > self._trial_seconds:
                backlog.learn(plan.samples, summary.kernel_seconds)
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
        """Ends renders that are past their deadline, and those that have so much work ahead that they will be."""
        now = time.monotonic()
        waiting: dict[Backlog, list[asyncio.Task[object]]] = {self._light: [], self._large: []}
        for task, (admitted, job, _, backlog) in self._running.items():
            if now - admitted < self._trial_seconds:
                break
            if task in self._expired:
                continue
            if now - admitted >= self._seconds:
                self._end(task, overdue_render(self._seconds, self._pool.orbit_progress(job)))
            elif self._pool.orbit_progress(job) is None:
                waiting[backlog].append(task)
        for backlog, tasks in waiting.items():
            for task in tasks[backlog.places([self._running[task].samples for task in tasks]) :]:
                self._end(task, overloaded("the work ahead would take too long", BACKLOG_RETRY_SECONDS))

    def _end(self, task: asyncio.Task[object], problem: ProblemError) -> None:
        self._expired[task] = problem
        task.cancel()
