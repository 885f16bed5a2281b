"""Turns places in a picture into encoded bands: gets references, runs pieces and climbs `auto`'s limits."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

from tilebrot_gpu.deep.edges import UnmeasuredEdgesError
from tilebrot_gpu.deep.stored import LostReferenceError, Reference
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.host.bands import PIECE_SAMPLES, Cut, cuts_of
from tilebrot_gpu.host.concurrency import Stopwatch, map_bounded
from tilebrot_gpu.host.matrix import GetReference, Matrix, matrices_of
from tilebrot_gpu.host.outcome_keys import outcomes_key
from tilebrot_gpu.host.parts import PARTS_AT_ONCE, Canvas
from tilebrot_gpu.host.worker_supervisor import Band, WorkerSupervisor
from tilebrot_gpu.job import Auto, Formula, RenderJob, Summary, Window
from tilebrot_gpu.outcomes import LostOutcomesError
from tilebrot_gpu.protocol import auto_limit, piece_structs
from tilebrot_gpu.protocol.messages import Piece
from tilebrot_gpu.protocol.variant import variant_of
from tilebrot_gpu.turns import Pausable, in_turns, listed
from tilebrot_gpu.view import View

T = TypeVar("T")
Encode = Callable[[memoryview], T]

MOST_PIECES_AT_ONCE = 128
ORBITS_AHEAD = min(os.cpu_count() or 1, 8)  # of a batch, made while earlier matrices are drawn
SMALL_BAND_BYTES = 2**19  # not worth a thread


class Place(NamedTuple):
    """Where a piece lies."""

    view: View
    matrix: Matrix
    cut: Cut
    followers: tuple["Place", ...] = ()  # further matrices of a batch, which the same piece draws


@dataclass(slots=True)
class Drawn(Generic[T]):
    place: Place
    encoded: T
    limit: int
    undecided_pixels: int


class Drawer:
    """For one job and its probes. It adds their cost to its summary."""

    def __init__(self, job: RenderJob, worker: WorkerSupervisor, pairs: bool, get_reference: GetReference) -> None:
        self._worker, self._pairs, self._get_reference = worker, pairs, get_reference
        self._caching, self._outcomes = job.caching, worker.outcomes
        self.orbit_time, self.encoding_time = Stopwatch(), Stopwatch()
        self.summary = Summary(worker.device.key, job.local_size or worker.device.local_size)

    async def draw(
        self, job: RenderJob, places: list[Place], encode: Encode[T], most_at_once: int = MOST_PIECES_AT_ONCE
    ) -> list[Drawn[T]]:
        canvases: dict[tuple[View, Matrix], Canvas] = {}
        if parted := [place for place in places if place.matrix.in_parts]:
            for (view, matrix), bands in groupby(parted, lambda place: (place.view, place.matrix)):
                canvases[view, matrix] = await self._canvas(job, view, matrix, [place.cut for place in bands])

        async def one_piece(place: Place) -> "Drawn[T]":  # in quotes, or each call of `draw` would work it out
            if place.matrix.in_parts:
                band = await self._packed(canvases[place.view, place.matrix], place.cut)
            else:
                band = await self._recolored(job, place) or await self._iterated(job, place)
            inline = len(places) == 1 or len(band.content) <= SMALL_BAND_BYTES
            try:
                with self.encoding_time:
                    encoded = encode(band.content) if inline else await asyncio.to_thread(encode, band.content)
            finally:
                band.release()
            return Drawn(place, encoded, band.done.limit, band.done.undecided_pixels)

        if len(places) <= 1:
            return [await one_piece(places[0])] if places else []
        samples, device = places[0].cut.samples, self._worker.device
        full_pieces = 2 + device.compute_units // 8 if device.type == "cpu" else 12  # enough to keep it busy
        piece_samples = samples.columns * samples.rows * (1 + len(places[0].followers))
        width = max(full_pieces * PIECE_SAMPLES // piece_samples, 2)
        if len(job.views) == 1 or not any(place.matrix.deep for place in places):
            return await map_bounded(one_piece, places, min(width, most_at_once, len(places)))
        order = _with_orbits_ahead(places)
        width = min(width + ORBITS_AHEAD, most_at_once, len(places))
        by_index = dict(zip(order, await map_bounded(one_piece, map(places.__getitem__, order), width), strict=True))
        return [by_index[index] for index in range(len(places))]

    async def raise_to(
        self,
        job: RenderJob,
        drawn: list[Drawn[T]],
        encode: Encode[T],
        limit: int,
        most_at_once: int = MOST_PIECES_AT_ONCE,
    ) -> None:
        """Brings pieces to a higher limit, which changes only those with undecided pixels."""
        stale = [each for each in drawn if each.limit < limit and (each.undecided_pixels or each.place.matrix.in_parts)]
        fresh = await self.draw(
            job._replace(max_iterations=limit), [each.place for each in stale], encode, most_at_once
        )
        for each, again in zip(stale, fresh, strict=True):
            each.encoded, each.undecided_pixels = again.encoded, again.undecided_pixels
        for each in drawn:
            each.limit = limit

    async def _recolored(self, job: RenderJob, place: Place) -> Band | None:
        """From its kept outcomes, if there are any."""
        store = self._outcomes
        if self._caching == "reuse" and store and store.written and (kept := store.find(self._key(job, place))):
            # Shading reads nothing of where the samples lie, so a deep piece needs no reference.
            piece = self._piece(job, place.view, place.matrix.formula, place.cut, kept.limit, 0, None)
            with suppress(LostOutcomesError):
                return self._counted(await self._worker.run(piece._replace(variant=None, keep=False, kept=kept)))
        return None

    async def _iterated(self, job: RenderJob, place: Place) -> Band:
        self.summary.iterated = True
        view, matrix, cut, followers = place
        if isinstance(wanted := job.max_iterations, Auto):
            band = await self._climb(job, view, matrix, cut, wanted.ceiling)
        elif followers:
            grids = tuple([self._grid(job, each.view, each.matrix.formula, cut, None) for each in followers])
            piece = self._piece(job, view, matrix.formula, cut, wanted, 0, None)
            piece = piece._replace(more_grids=grids, band_bytes=(1 + len(grids)) * cut.band_bytes, keep=False)
            band = self._counted(await self._worker.run(piece))
        else:
            band = await self._run(job, view, matrix, cut, wanted, 0)
        if band.done.kept and self._outcomes:
            self._outcomes.publish(self._key(job, place), band.done.kept)
        return band

    async def _canvas(self, job: RenderJob, view: View, matrix: Matrix, cuts: list[Cut]) -> Canvas:
        canvas = Canvas(job._replace(formula=matrix.formula, julia_constants=()), view, cuts, self._pairs)
        parts = await in_turns(listed(canvas.parts()))
        places = await in_turns(self._places_of(canvas, parts))
        drawn = await self.draw(job, places, bytes, PARTS_AT_ONCE)
        canvas.limit = max(each.limit for each in drawn)
        await self.raise_to(job, drawn, bytes, canvas.limit, PARTS_AT_ONCE)
        for area, each in zip(parts, drawn, strict=True):
            canvas.put(area, each.encoded)
            canvas.undecided_pixels += each.undecided_pixels
        return canvas

    def _places_of(self, canvas: Canvas, parts: list[Window]) -> Pausable[list[Place]]:
        places = []
        for job in map(canvas.job_of, parts):
            [matrix] = yield from matrices_of(job, self._pairs)
            places.append(Place(job.views[0], matrix, cuts_of(job).bands[0]))
        return places

    async def _packed(self, canvas: Canvas, cut: Cut) -> Band:
        """The first band that shows any of the canvas reports all its undecided pixels."""
        description, undecided_pixels = piece_structs.NOTHING_TO_ITERATE + cut.frame, 0
        if not cut.only_border:
            undecided_pixels, canvas.undecided_pixels = canvas.undecided_pixels, 0
        piece = Piece(description, cut.element_bytes, cut.band_bytes, elements=canvas.elements_of(cut))
        band = await self._worker.run(piece)
        return band._replace(done=band.done._replace(limit=canvas.limit, undecided_pixels=undecided_pixels))

    def _key(self, job: RenderJob, place: Place) -> bytes:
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
        reference, highest = None, ceiling
        if matrix.deep:
            reach = max(limit, min(auto_limit.FIRST_REACH, ceiling))
            reference = await matrix.reference(reach, self._get_reference, self.orbit_time)
            highest = auto_limit.highest_rung(reference.reach, ceiling)
        try:
            band = await self._worker.run(self._piece(job, view, matrix.formula, part, limit, highest, reference))
        except UnmeasuredEdgesError as unmeasured:
            assert reference
            await matrix.measure_edges(reference, unmeasured.args[0], self.orbit_time)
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

    def _grid(self, job: RenderJob, view: View, formula: Formula, part: Cut, reference: Reference | None) -> bytes:
        origin = view.moved(*part.origin) if any(part.origin) else view
        return piece_structs.grid(origin, formula, job.antialias, part.samples, reference, self._pairs)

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
        return Piece(
            description=self._grid(job, view, formula, part, reference) + piece_structs.paint(job) + part.frame,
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
            keep=self._caching != "none",
            formula=formula if reference else None,
        )


def _with_orbits_ahead(places: list[Place]) -> list[int]:
    """Their indices, with each matrix's first piece brought forward, since that one asks for the orbit."""
    numbers: dict[Matrix, int] = {}
    turns = []
    for place in places:
        lead = 0 if place.matrix in numbers else ORBITS_AHEAD
        turns.append(numbers.setdefault(place.matrix, len(numbers)) - lead)
    return sorted(range(len(places)), key=turns.__getitem__)
