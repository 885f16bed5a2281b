"""One render job's way through the pool: settle `auto`, `fit` and `equalize`, and draw the picture."""

from collections.abc import Iterator
from contextlib import suppress

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.host import probes
from tilebrot_gpu.host.bands import BAND_BYTES, cuts_of
from tilebrot_gpu.host.bundles import bundled
from tilebrot_gpu.host.drawing import Drawer, Drawn, Encode, Place, T
from tilebrot_gpu.host.fitting import equalized_curve, fitted_period
from tilebrot_gpu.host.matrix import GetReference, Matrix, matrices_of
from tilebrot_gpu.host.worker_supervisor import WorkerSupervisor
from tilebrot_gpu.job import Auto, Coloring, RenderJob
from tilebrot_gpu.options import Arithmetic
from tilebrot_gpu.protocol import auto_limit
from tilebrot_gpu.turns import in_turns, listed


class Rendering:
    def __init__(
        self, job: RenderJob, worker: WorkerSupervisor, arithmetic: Arithmetic, get_reference: GetReference
    ) -> None:
        self._job, self._pairs = job, arithmetic == "pairs"
        self._drawer = Drawer(job, worker, self._pairs, get_reference)
        self.summary = self._drawer.summary

    async def run(self, encode: Encode[T]) -> list[T]:
        matrices = await self._matrices_of(self._job)
        job = await self._settled(self._job, matrices)
        places = await in_turns(listed(bundled(job, _places(job, matrices))))
        drawn = await self._drawer.draw(job, places, encode)
        if isinstance(job.max_iterations, Auto):
            await self._drawer.raise_to(
                job, drawn, encode, await self._agreed_limit(job, drawn, job.max_iterations.ceiling)
            )

        output: list[T] = []
        zeros: dict[int, T] = {}
        for each in drawn:
            self.summary.max_iterations = max(self.summary.max_iterations, each.limit)
            self.summary.undecided_pixels += 0 if each.place.cut.only_border else each.undecided_pixels
            output.append(each.encoded)
            for left in range(each.place.cut.zeros_after, 0, -BAND_BYTES):
                if (size := min(left, BAND_BYTES)) not in zeros:
                    zeros[size] = encode(memoryview(bytes(size)))
                output.append(zeros[size])
        self.summary.orbit_seconds = self._drawer.orbit_time.seconds
        self.summary.encode_seconds = self._drawer.encoding_time.seconds
        return output

    async def _settled(self, job: RenderJob, matrices: list[Matrix]) -> RenderJob:
        """With numbers for `fit` and `equalize`, and for `auto` unless the job's own pieces are to find that."""
        wanted, fit = job.max_iterations, job.coloring is not None and isinstance(job.coloring.mapping, str)
        own_limit = isinstance(wanted, Auto) and probes.decides_its_own_limit(job)
        if fit or (isinstance(wanted, Auto) and not own_limit):
            probe = probes.probe_of(job)
            # A window's reference need not serve the whole picture, which the probe looks at.
            drawn = await self._draw(probe, await self._matrices_of(probe) if job.window else matrices, bytes)
            if isinstance(wanted, Auto):
                limit = await self._agreed_limit(probe, drawn, wanted.ceiling)
                if fit:
                    await self._drawer.raise_to(probe, drawn, bytes, limit)
                job = job if own_limit else job._replace(max_iterations=limit)
            if fit and job.coloring:
                job = job._replace(coloring=self._fitted(job.coloring, [each.encoded for each in drawn]))
        if isinstance(wanted, Auto) and own_limit and not wanted.every_pixel and _is_cut_up(job):
            whole = probes.in_one_piece(job)
            drawn = await self._draw(whole, await self._matrices_of(whole), lambda _: b"")
            job = job._replace(max_iterations=await self._agreed_limit(whole, drawn, wanted.ceiling))
        return job

    async def _agreed_limit(self, job: RenderJob, drawn: list[Drawn[T]], ceiling: int) -> int:
        """The highest that any piece climbed to, or that scouts ask for where a climb ended with much undecided."""
        limit, scouted = max(each.limit for each in drawn), auto_limit.scouting_limit(job.formula.program, ceiling)
        for (view, matrix, *_), undecided in await in_turns(listed(_undecided_shares(job, drawn))):
            if auto_limit.worth_scouting(limit, undecided, scouted):
                scouts = probes.scouts_of(job, view, matrix.formula, scouted)
                with suppress(RefusedError):  # the budget cannot hold their orbit
                    found = await self._draw(scouts, [matrix] * len(scouts.views), bytes)
                    escapes = probes.escapes_in([each.encoded for each in found])
                    limit = max(limit, auto_limit.scouted_rung(escapes, probes.SCOUTS, scouted))
        return limit

    def _fitted(self, coloring: Coloring, probed: list[bytes]) -> Coloring:
        if coloring.mapping == "fit":
            self.summary.color_period = fitted_period(probed)
        else:
            self.summary.color_curve = equalized_curve(probed)
        return coloring._replace(mapping=self.summary.color_period or self.summary.color_curve or None)

    async def _matrices_of(self, job: RenderJob) -> list[Matrix]:
        return await in_turns(matrices_of(job, self._pairs))

    async def _draw(self, job: RenderJob, matrices: list[Matrix], encode: Encode[T]) -> list[Drawn[T]]:
        return await self._drawer.draw(job, await in_turns(listed(_places(job, matrices))), encode)


def _places(job: RenderJob, matrices: list[Matrix]) -> Iterator[Place]:
    bands = cuts_of(job).bands
    return (Place(view, matrix, cut) for view, matrix in zip(job.views, matrices, strict=True) for cut in bands)


def _undecided_shares(job: RenderJob, drawn: list[Drawn[T]]) -> Iterator[tuple[Place, float]]:
    """For each matrix, its first place and the share of its samples that are undecided."""
    bands = len(drawn) // len(job.views)
    for first in range(0, len(drawn), bands):
        pieces = drawn[first : first + bands]
        samples = sum(each.place.cut.samples.columns * each.place.cut.samples.rows for each in pieces)
        yield pieces[0].place, sum(each.undecided_pixels for each in pieces) * job.antialias**2 / samples


def _is_cut_up(job: RenderJob) -> bool:
    return job.window is not None or len(cuts_of(job).bands) > 1
