"""One render job's way through the pool: settle `auto` and `fit`, get references, run the pieces."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from tilebrot_gpu.deep.edges import UnmeasuredEdgesError
from tilebrot_gpu.deep.stored import LostReferenceError, Reference
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.host import parts, probes
from tilebrot_gpu.host.bands import BAND_BYTES, PIECE_SAMPLES, Cut, cuts_of
from tilebrot_gpu.host.concurrency import map_bounded
from tilebrot_gpu.host.fitting import equalized_curve, fitted_period
from tilebrot_gpu.host.matrix import GetReference, Matrix
from tilebrot_gpu.host.outcome_keys import outcomes_key
from tilebrot_gpu.host.worker_supervisor import Band, WorkerSupervisor
from tilebrot_gpu.job import Auto, Coloring, Formula, RenderJob, Summary
from tilebrot_gpu.options import Arithmetic
from tilebrot_gpu.outcomes import LostOutcomesError
from tilebrot_gpu.protocol import auto_limit, piece_structs
from tilebrot_gpu.protocol.messages import Piece
from tilebrot_gpu.protocol.variant import variant_of
from tilebrot_gpu.view import View

T = TypeVar("T")
Encode = Callable[[memoryview], T]

MOST_PIECES_AT_ONCE = 128
SMALL_BAND_BYTES = 2**16  # not worth a thread


class _Place(NamedTuple):
    """Where a piece lies."""

    view: View
    matrix: Matrix
    cut: Cut


@dataclass(slots=True)
class _Drawn(Generic[T]):
    place: _Place
    encoded: T
    limit: int
    undecided_pixels: int


class Rendering:
    def __init__(
        self, job: RenderJob, worker: WorkerSupervisor, arithmetic: Arithmetic, get_reference: GetReference
    ) -> None:
        self._job, self._worker, self._get_reference = job, worker, get_reference
        self._outcomes = worker._options.outcomes
        self._pairs = arithmetic == "pairs"
        self._cuts = cuts_of(job)
        self._matrices = self._matrices_of(job)
        self._encoders, self._encoding_since = 0, 0.0
        self.summary = Summary(worker.device.key, job.local_size or worker.device.local_size)

    async def run(self, encode: Encode[T]) -> list[T]:
        job = await self._settled(self._job)
        drawn = await self._draw(job, self._matrices, encode)
        if isinstance(job.max_iterations, Auto):
            await self._raise(job, drawn, encode, await self._agreed_limit(job, drawn, job.max_iterations.ceiling))

        zeros, output = cache(lambda size: encode(memoryview(bytes(size)))), []
        for each in drawn:
            self.summary.max_iterations = max(self.summary.max_iterations, each.limit)
            self.summary.undecided_pixels += 0 if each.place.cut.only_border else each.undecided_pixels
            padding = each.place.cut.zeros_after
            output += [
                each.encoded,
                *(zeros(min(padding - done, BAND_BYTES)) for done in range(0, padding, BAND_BYTES)),
            ]
        return output

    async def _settled(self, job: RenderJob) -> RenderJob:
        """With numbers for `fit` and `equalize`, and for `auto` unless the job's own pieces are to find that."""
        wanted, own_limit = job.max_iterations, probes.decides_its_own_limit(job)
        fit = job.coloring is not None and isinstance(job.coloring.mapping, str)
        if fit or (isinstance(wanted, Auto) and not own_limit):
            probe = probes.probe_of(job)
            # A window's reference need not serve the whole picture, which the probe looks at.
            drawn = await self._draw(probe, self._matrices_of(probe) if job.window else self._matrices, bytes)
            if isinstance(wanted, Auto):
                limit = await self._agreed_limit(probe, drawn, wanted.ceiling)
                if fit:
                    await self._raise(probe, drawn, bytes, limit)
                job = job if own_limit else job._replace(max_iterations=limit)
            if fit and job.coloring:
                job = job._replace(coloring=self._fitted(job.coloring, [each.encoded for each in drawn]))
        in_parts = job.window or len(self._cuts.bands) > 1
        if isinstance(wanted, Auto) and own_limit and in_parts and not wanted.every_pixel:
            whole = probes.in_one_piece(job)
            drawn = await self._draw(whole, self._matrices_of(whole), lambda _: b"")
            job = job._replace(max_iterations=await self._agreed_limit(whole, drawn, wanted.ceiling))
        return job

    async def _agreed_limit(self, job: RenderJob, drawn: list[_Drawn[T]], ceiling: int) -> int:
        """The highest that any piece climbed to, or that scouts ask for where a climb ended with much undecided."""
        limit, bands = max(each.limit for each in drawn), len(drawn) // len(job.views)
        for first in range(0, len(drawn), bands):
            (view, matrix, _), pieces = drawn[first].place, drawn[first : first + bands]
            samples = sum(each.place.cut.samples.columns * each.place.cut.samples.rows for each in pieces)
            undecided = sum(each.undecided_pixels for each in pieces) * job.antialias**2 / samples
            scouted = auto_limit.scouting_limit(matrix.formula.program, ceiling)
            if auto_limit.worth_scouting(limit, undecided, scouted):
                scouts = probes.scouts_of(job, view, matrix.formula, scouted)
                with suppress(RefusedError):  # the budget cannot hold their orbit
                    found = await self._draw(scouts, [matrix] * len(scouts.views), bytes)
                    escapes = probes.escapes_in([each.encoded for each in found])
                    limit = max(limit, auto_limit.scouted_rung(escapes, probes.SCOUTS, scouted))
        return limit

    async def _raise(self, job: RenderJob, drawn: list[_Drawn[T]], encode: Encode[T], limit: int) -> None:
        """Brings pieces to a higher limit, which changes only those with undecided pixels."""
        stale = [each for each in drawn if each.limit < limit and each.undecided_pixels]
        fresh = await self._draw_places(job._replace(max_iterations=limit), [each.place for each in stale], encode)
        for each, again in zip(stale, fresh, strict=True):
            each.encoded, each.undecided_pixels = again.encoded, again.undecided_pixels
        for each in drawn:
            each.limit = limit

    def _fitted(self, coloring: Coloring, probed: list[bytes]) -> Coloring:
        if coloring.mapping == "fit":
            self.summary.color_period = fitted_period(probed)
        else:
            self.summary.color_curve = equalized_curve(probed)
        return coloring._replace(mapping=self.summary.color_period or self.summary.color_curve or None)

    def _matrices_of(self, job: RenderJob) -> list[Matrix]:
        cuts = self._cuts if job is self._job else cuts_of(job)
        return [Matrix(job, *each, cuts, self._pairs) for each in zip(job.views, job.formulas, strict=True)]

    async def _draw(self, job: RenderJob, matrices: list[Matrix], encode: Encode[T]) -> list[_Drawn[T]]:
        bands = (self._cuts if job is self._job else cuts_of(job)).bands
        places = [_Place(view, matrix, cut) for view, matrix in zip(job.views, matrices, strict=True) for cut in bands]
        return await self._draw_places(job, places, encode)

    async def _draw_places(self, job: RenderJob, places: list[_Place], encode: Encode[T]) -> list[_Drawn[T]]:
        async def one_piece(place: _Place) -> _Drawn[T]:
            band = await self._recolored(job, place) or await self._iterated(job, place)
            with self._encoding(band) as content:
                inline = len(places) == 1 or len(content) <= SMALL_BAND_BYTES
                encoded = encode(content) if inline else await asyncio.to_thread(encode, content)
            return _Drawn(place, encoded, band.done.limit, band.done.undecided_pixels)

        if len(places) <= 1:
            return [await one_piece(place) for place in places]
        samples, device = places[0].cut.samples, self._worker.device
        full_pieces = 2 + device.compute_units // 8 if device.type == "cpu" else 12  # enough to keep it busy
        width = max(full_pieces * PIECE_SAMPLES // (samples.columns * samples.rows), 2)
        return await map_bounded(one_piece, places, min(width, MOST_PIECES_AT_ONCE, len(places)))

    async def _recolored(self, job: RenderJob, place: _Place) -> Band | None:
        """From its kept outcomes, if there are any."""
        store = self._outcomes
        if self._job.caching == "reuse" and store and store.written and (kept := store.find(self._key(job, place))):
            # Shading reads nothing of where the samples lie, so a deep piece needs no reference.
            piece = self._piece(job, place.view, place.matrix.formula, place.cut, kept.limit, 0, None)
            with suppress(LostOutcomesError):
                return self._counted(await self._worker.run(piece._replace(variant=None, keep=False, kept=kept)))
        return None

    async def _iterated(self, job: RenderJob, place: _Place) -> Band:
        if place.matrix.in_parts:
            return await self._in_parts(job, *place)
        self.summary.iterated = True
        if isinstance(wanted := job.max_iterations, Auto):
            band = await self._climb(job, *place, wanted.ceiling)
        else:
            band = await self._run(job, *place, wanted, 0)
        if band.done.kept and self._outcomes:
            self._outcomes.publish(self._key(job, place), band.done.kept)
        return band

    async def _in_parts(self, job: RenderJob, view: View, matrix: Matrix, cut: Cut) -> Band:
        pictures, places = parts.parts_of(job, view, cut, self._pairs), []
        for picture, _ in pictures:
            cuts, [centred] = cuts_of(picture), picture.views
            places.append(_Place(centred, Matrix(picture, centred, matrix.formula, cuts, self._pairs), cuts.bands[0]))
        drawn = await self._draw_places(job, places, bytes)
        await self._raise(job, drawn, bytes, max(each.limit for each in drawn))

        elements = parts.joined(job, cut, pictures, [each.encoded for each in drawn])
        description = piece_structs.NOTHING_TO_ITERATE + cut.frame
        band = await self._worker.run(Piece(description, cut.element_bytes, cut.band_bytes, elements=elements))
        undecided_pixels = sum(each.undecided_pixels for each in drawn)
        return band._replace(done=band.done._replace(limit=drawn[0].limit, undecided_pixels=undecided_pixels))

    def _key(self, job: RenderJob, place: _Place) -> bytes:
        return outcomes_key(job, place.view, place.cut, self._worker.device.model)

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
        return self._counted(band)

    def _counted(self, band: Band) -> Band:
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
            description=grid + piece_structs.paint(job) + part.frame,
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
            keep=self._job.caching != "none",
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
