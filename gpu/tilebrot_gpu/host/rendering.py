"""One render job's way through the pool: settle `auto` and `fit`, get references, run the pieces."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from tilebrot_gpu.deep.edges import UnmeasuredEdgesError
from tilebrot_gpu.deep.stored import LostReferenceError, Reference
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.host.bands import BAND_BYTES, PIECE_SAMPLES, Cut, cuts_of
from tilebrot_gpu.host.concurrency import map_bounded
from tilebrot_gpu.host.fitting import equalized_curve, fitted_period
from tilebrot_gpu.host.matrix import GetReference, Matrix
from tilebrot_gpu.host.probes import probe_of
from tilebrot_gpu.host.worker_channel import Band
from tilebrot_gpu.host.worker_supervisor import WorkerSupervisor
from tilebrot_gpu.job import Auto, Coloring, Formula, RenderJob, Summary
from tilebrot_gpu.options import Arithmetic
from tilebrot_gpu.protocol import auto_limit, piece_structs
from tilebrot_gpu.protocol.messages import Piece
from tilebrot_gpu.protocol.variant import variant_of
from tilebrot_gpu.view import View

T = TypeVar("T")
Encode = Callable[[memoryview], T]

MOST_PIECES_AT_ONCE = 128
SMALL_BAND_BYTES = 2**16  # not worth a thread


class Rendering:
    def __init__(
        self, job: RenderJob, worker: WorkerSupervisor, arithmetic: Arithmetic, get_reference: GetReference
    ) -> None:
        self._job, self._worker, self._get_reference = job, worker, get_reference
        self._pairs = arithmetic == "pairs"
        self._cuts = cuts_of(job)
        self._matrices = self._matrices_of(job)
        self._encoders, self._encoding_since = 0, 0.0
        self.summary = Summary(worker.device.key, job.local_size or worker.device.local_size)

    async def run(self, encode: Encode[T]) -> list[T]:
        job, summary, bands = self._job, self.summary, self._cuts.bands
        single = len(bands) == len(job.views) == 1
        # One piece climbs to its limit by itself. Several, or the windows of one picture, must agree on it first.
        agree = isinstance(job.max_iterations, Auto) and not (single and job.window is None)
        fit = job.coloring is not None and isinstance(job.coloring.mapping, str)
        if agree or fit:
            probe = probe_of(job)
            # A window's reference need not serve the whole picture, which the probe looks at.
            matrices = self._matrices_of(probe) if job.window else self._matrices
            counts = await self._all_pieces(probe, matrices, bytes if fit else lambda _: b"")
            if agree:
                job = job._replace(max_iterations=summary.max_iterations)
            if fit and job.coloring:
                job = job._replace(coloring=self._fitted(job.coloring, counts))
            summary.max_iterations = summary.undecided_pixels = 0
        if not single or bands[0].zeros_after:
            return await self._all_pieces(job, self._matrices, encode)
        with self._encoding(await self._band(job, job.views[0], self._matrices[0], bands[0])) as band:
            return [encode(band)]

    def _fitted(self, coloring: Coloring, probed: list[bytes]) -> Coloring:
        if coloring.mapping == "fit":
            self.summary.color_period = fitted_period(probed)
        else:
            self.summary.color_curve = equalized_curve(probed)
        return coloring._replace(mapping=self.summary.color_period or self.summary.color_curve or None)

    def _matrices_of(self, job: RenderJob) -> list[Matrix]:
        cuts = self._cuts if job is self._job else cuts_of(job)
        return [Matrix(job, *each, cuts, self._pairs) for each in zip(job.views, job.formulas, strict=True)]

    async def _all_pieces(self, job: RenderJob, matrices: list[Matrix], encode: Encode[T]) -> list[T]:
        zeros = cache(lambda size: encode(memoryview(bytes(size))))

        async def one_piece(place: tuple[View, Matrix, Cut]) -> list[T]:
            with self._encoding(await self._band(job, *place)) as band:
                encoded = encode(band) if len(band) <= SMALL_BAND_BYTES else await asyncio.to_thread(encode, band)
            padding = place[-1].zeros_after
            return [encoded, *(zeros(min(padding - done, BAND_BYTES)) for done in range(0, padding, BAND_BYTES))]

        bands, device = cuts_of(job).bands, self._worker.device
        full_pieces = 2 + device.compute_units // 8 if device.type == "cpu" else 12  # enough to keep it busy
        width = max(full_pieces * PIECE_SAMPLES // (bands[0].samples.columns * bands[0].samples.rows), 2)
        places = ((view, matrix, each) for view, matrix in zip(job.views, matrices, strict=True) for each in bands)
        parts = await map_bounded(one_piece, places, min(width, MOST_PIECES_AT_ONCE, len(bands) * len(matrices)))
        return [encoded for part in parts for encoded in part]

    async def _band(self, job: RenderJob, view: View, matrix: Matrix, part: Cut) -> Band:
        wanted = job.max_iterations
        if isinstance(wanted, Auto):
            band = await self._climb(job, view, matrix, part, wanted.ceiling)
        else:
            band = await self._run(job, view, matrix, part, wanted, 0)
        self.summary.max_iterations = max(self.summary.max_iterations, band.done.limit)
        self.summary.undecided_pixels += 0 if part.only_border else band.done.undecided_pixels
        return band

    async def _climb(self, job: RenderJob, view: View, matrix: Matrix, part: Cut, ceiling: int) -> Band:
        """The worker raises the limit as far as the orbit reaches. Beyond that, the piece needs a longer one."""
        band = await self._run(job, view, matrix, part, min(auto_limit.FIRST_RUNG, ceiling), ceiling)
        pixels = part.samples.columns * part.samples.rows // job.antialias**2
        while not band.done.settled and (limit := band.done.limit) < ceiling:
            if not auto_limit.worth_a_longer_orbit(limit, band.done.undecided_pixels / pixels, view.depth):
                break
            band.release()
            try:
                band = await self._run(job, view, matrix, part, min(limit * auto_limit.CLIMB, ceiling), ceiling)
            except RefusedError:  # the budget cannot hold that orbit, and the limit was not the caller's choice
                return await self._run(job, view, matrix, part, limit, 0)
        return band

    async def _run(
        self, job: RenderJob, view: View, matrix: Matrix, part: Cut, limit: int, ceiling: int, retry: bool = True
    ) -> Band:
        reach = max(limit, min(auto_limit.FIRST_REACH, ceiling))
        reference = await matrix.reference(reach, self._get_reference, self.summary)
        highest = auto_limit.highest_rung(reference.reach, ceiling) if reference else ceiling
        try:
            band = await self._worker.run(self._piece(job, view, matrix.formula, part, limit, highest, reference))
        except UnmeasuredEdgesError as unmeasured:
            assert reference
            await matrix.measure_edges(reference, unmeasured.args[0], self.summary)
            return await self._run(job, view, matrix, part, limit, ceiling, retry)
        except LostReferenceError:
            if not retry:
                raise
            matrix.forget_reference()
            return await self._run(job, view, matrix, part, limit, ceiling, retry=False)
        self.summary.kernel_seconds += band.done.kernel_seconds
        self.summary.queue_seconds = self.summary.queue_seconds or band.done.queue_seconds  # its first piece's wait
        return band

    def _piece(
        self,
        job: RenderJob,
        view: View,
        formula: Formula,
        part: Cut,
        limit: int,
        ceiling: int,
        reference: Reference | None,
    ) -> Piece:
        origin = view.moved(*part.origin) if any(part.origin) else view
        grid = piece_structs.grid(origin, formula, job.antialias, part.samples, reference, self._pairs)
        return Piece(
            description=grid + piece_structs.paint(job, view.basis) + part.frame,
            element_bytes=part.element_bytes,
            band_bytes=part.band_bytes,
            variant=variant_of(formula, reference is not None, job.derivative),
            columns=part.samples.columns,
            rows=part.samples.rows,
            local_size=self.summary.local_size,
            limit=limit,
            ceiling=ceiling,
            palette=job.coloring.palette if job.coloring else b"",
            curve=job.coloring.curve if job.coloring else (),
            reference=reference,
            formula=formula if reference else None,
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
