"""One render job's way through the pool: settle `auto` and `fit`, get references, run the pieces."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from tilebrot_gpu.deep.precision import needs_reference
from tilebrot_gpu.deep.references import Reference
from tilebrot_gpu.deep.stored import LostReferenceError
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.host.bands import BAND_BYTES, PIECE_SAMPLES, Cut, cut, sampled_area
from tilebrot_gpu.host.concurrency import map_bounded
from tilebrot_gpu.host.probes import fitted_period, probe_of
from tilebrot_gpu.host.worker_channel import Band
from tilebrot_gpu.host.worker_supervisor import Link
from tilebrot_gpu.job import Auto, Formula, RenderJob, Summary, View, element_bytes
from tilebrot_gpu.options import Arithmetic
from tilebrot_gpu.protocol import auto_limit, piece_structs
from tilebrot_gpu.protocol.messages import Piece
from tilebrot_gpu.worker.loop import Variant

T = TypeVar("T")
Encode = Callable[[memoryview], T]
GetReference = Callable[[View, int, int, Formula, int], Awaitable[Reference]]

MOST_PIECES_AT_ONCE = 128
SMALL_BAND_BYTES = 2**16  # not worth a thread


class Rendering:
    def __init__(self, job: RenderJob, link: Link, arithmetic: Arithmetic, get_reference: GetReference) -> None:
        self._job, self._link, self._get_reference = job, link, get_reference
        self._pairs = arithmetic == "pairs"
        self._area = sampled_area(job.rows, job.columns, job.border)
        self._references: dict[int, Reference] = {}  # by matrix; a probe shares them with its picture
        self._reference_lock = asyncio.Lock()
        self._encoders, self._encoding_since = 0, 0.0
        self.summary = Summary(link.device.key, job.local_size or link.device.local_size)

    async def run(self, encode: Encode[T]) -> list[T]:
        job, summary = self._job, self.summary
        cuts = _cuts_of(job)
        single = len(cuts) == len(job.views) == 1
        # One piece climbs the ladder by itself. Several must agree on a limit first.
        agree = isinstance(job.max_iterations, Auto) and not single
        fit = job.coloring is not None and job.coloring.period == "fit"
        if agree or fit:
            bands = await self._all_pieces(probe_of(job), bytes if fit else lambda _: b"")
            if agree:
                job = job._replace(max_iterations=summary.max_iterations)
            if fit and job.coloring:
                summary.color_period = fitted_period(bands)
                job = job._replace(coloring=job.coloring._replace(period=summary.color_period))
            summary.max_iterations = summary.undecided_pixels = 0
        if not single or cuts[0].zeros_after:
            return await self._all_pieces(job, encode)
        with self._encoding(await self._band(job, 0, cuts[0])) as band:
            return [encode(band)]

    async def _all_pieces(self, job: RenderJob, encode: Encode[T]) -> list[T]:
        zeros = cache(lambda size: encode(memoryview(bytes(size))))

        async def one_piece(place: tuple[int, Cut]) -> list[T]:
            with self._encoding(await self._band(job, *place)) as band:
                encoded = encode(band) if len(band) <= SMALL_BAND_BYTES else await asyncio.to_thread(encode, band)
            padding = place[1].zeros_after
            return [encoded, *(zeros(min(padding - done, BAND_BYTES)) for done in range(0, padding, BAND_BYTES))]

        cuts, device = _cuts_of(job), self._link.device
        full_pieces = 2 + device.compute_units // 8 if device.type == "cpu" else 12  # enough to keep it busy
        width = max(full_pieces * PIECE_SAMPLES // (cuts[0].columns * cuts[0].rows), 2)
        places = ((matrix, each) for matrix in range(len(job.views)) for each in cuts)
        parts = await map_bounded(one_piece, places, min(width, MOST_PIECES_AT_ONCE, len(cuts) * len(job.views)))
        return [encoded for part in parts for encoded in part]

    async def _band(self, job: RenderJob, matrix: int, part: Cut) -> Band:
        wanted = job.max_iterations
        if isinstance(wanted, Auto):
            band = await self._climb(job, matrix, part, wanted.ceiling)
        else:
            band = await self._run(job, matrix, part, wanted, 0)
        self.summary.max_iterations = max(self.summary.max_iterations, band.done.limit)
        self.summary.undecided_pixels += 0 if part.only_border else band.done.undecided_pixels
        return band

    async def _climb(self, job: RenderJob, matrix: int, part: Cut, ceiling: int) -> Band:
        """The worker climbs the ladder as far as the orbit reaches. Beyond that, the piece needs a longer one."""
        band = await self._run(job, matrix, part, min(auto_limit.FIRST_RUNG, ceiling), ceiling)
        while not band.done.settled and (limit := band.done.limit) < ceiling:
            undecided = band.done.undecided_pixels / (part.columns * part.rows)
            if not auto_limit.worth_a_longer_orbit(limit, undecided, job.views[matrix].depth):
                break
            band.release()
            try:
                band = await self._run(job, matrix, part, min(limit * auto_limit.CLIMB, ceiling), ceiling)
            except RefusedError:  # the budget cannot hold that orbit, and the limit was not the caller's choice
                return await self._run(job, matrix, part, limit, 0)
        return band

    async def _run(self, job: RenderJob, matrix: int, part: Cut, limit: int, ceiling: int, retry: bool = True) -> Band:
        reference = await self._reference(matrix, max(limit, min(auto_limit.FIRST_REACH, ceiling)))
        reach = auto_limit.highest_rung(reference.reach, ceiling) if reference else ceiling
        try:
            band = await self._link.run(self._piece(job, job.views[matrix], part, limit, reach, reference))
        except LostReferenceError:
            if not retry:
                raise
            self._references.pop(matrix, None)
            return await self._run(job, matrix, part, limit, ceiling, retry=False)
        self.summary.kernel_seconds += band.done.kernel_seconds
        self.summary.queue_seconds = self.summary.queue_seconds or band.done.queue_seconds  # its first piece's wait
        return band

    async def _reference(self, matrix: int, iterations: int) -> Reference | None:
        view, formula = self._job.views[matrix], self._job.formula
        if not needs_reference(view, *self._area, formula, self._pairs):
            return None
        async with self._reference_lock:
            if matrix not in self._references or self._references[matrix].reach < iterations:
                start = time.perf_counter()
                self._references[matrix] = await self._get_reference(view, *self._area, formula, iterations)
                self.summary.orbit_seconds += time.perf_counter() - start
            return self._references[matrix]

    def _piece(
        self, job: RenderJob, view: View, part: Cut, limit: int, ceiling: int, reference: Reference | None
    ) -> Piece:
        coloring = job.coloring
        plane = piece_structs.plane(view, job.formula, _antialias(job), reference, self._pairs)
        grid = plane.grid(part.first_column, part.first_row, part.columns, part.rows)
        derivative = job.value == "distance" or (coloring is not None and coloring.shading != "none")
        return Piece(
            description=grid + piece_structs.paint(job, view) + part.frame,
            element_bytes=part.element_bytes,
            band_bytes=part.band_bytes,
            variant=Variant.of(job.formula, reference is not None, derivative),
            columns=part.columns,
            rows=part.rows,
            local_size=self.summary.local_size,
            limit=limit,
            ceiling=ceiling,
            palette=coloring.palette if coloring else b"",
            reference=reference,
            formula=job.formula if reference else None,
        )

    @contextmanager
    def _encoding(self, band: Band) -> Iterator[memoryview]:
        """Lends a band's content, and counts the time during which any is being encoded."""
        if not self._encoders:
            self._encoding_since = time.perf_counter()
        self._encoders += 1
        try:
            yield band.content
        finally:
            band.release()
            self._encoders -= 1
            if not self._encoders:
                self.summary.encode_seconds += time.perf_counter() - self._encoding_since


def _antialias(job: RenderJob) -> int:
    return job.coloring.antialias if job.coloring else 1


def _cuts_of(job: RenderJob) -> tuple[Cut, ...]:
    return cut(job.rows, job.columns, job.border, job.packing, element_bytes(job.data_type), _antialias(job))
