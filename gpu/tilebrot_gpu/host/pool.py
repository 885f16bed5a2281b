"""The one way in: hands jobs to the devices' workers. Each HTTP process has one pool, on its event loop."""

import asyncio
from collections.abc import Sequence
from functools import partial

from tilebrot_gpu.deep.references import References
from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.devices.verdicts import unblemished
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.host.borders import fill_border
from tilebrot_gpu.host.drawing import Encode, T
from tilebrot_gpu.host.known_answers import FIRST_CHECK, check_for
from tilebrot_gpu.host.orbit_process import OrbitProcess
from tilebrot_gpu.host.rendering import Rendering
from tilebrot_gpu.host.roster import Roster
from tilebrot_gpu.host.worker_process import start_worker, visit_worker
from tilebrot_gpu.host.worker_sharing import Seat
from tilebrot_gpu.host.worker_supervisor import WorkerSupervisor
from tilebrot_gpu.job import BorderJob, Formula, RenderJob, Summary
from tilebrot_gpu.options import Observer, Options
from tilebrot_gpu.view import View


class Pool:
    """It takes whatever it is given; the service bounds that."""

    def __init__(
        self, devices: Sequence[Device], options: Options, observer: Observer | None = None, seat: Seat | None = None
    ) -> None:
        observer = observer or Observer()
        self._workers = [_supervisor(device, options, observer, seat) for device in devices]
        self._options = options
        # By the job's identity, since hashing a batch for each of its regions would take quadratic time.
        self._orbit_waits: dict[int, list[tuple[View, int, int, Formula, int]]] = {}
        self._orbit_process = OrbitProcess(unblemished(devices, options), options, observer)
        self.references = References(options, self._orbit_process, observer)
        self.roster = Roster(self._workers, options, self._orbit_process, self.references)

    async def start(self) -> None:
        try:
            await self.roster.start()
        except DeviceError:
            await self.close()
            raise
        await self._orbit_process.choose(unblemished(self.roster.devices, self._options))
        self._orbit_process.start()

    async def close(self) -> None:
        await self.roster.close()
        await asyncio.gather(self._orbit_process.close(), *(worker.close() for worker in self._workers))
        self.references.close()

    @property
    def healthy(self) -> bool:
        """A worker that is being replaced counts, since requests wait for the new one, unless that fails to start."""
        return not all(worker.broken for worker in self.roster.best)

    @property
    def waiting(self) -> int:
        return sum(len(worker.pending) for worker in self._workers)

    async def render(self, job: RenderJob, encode: Encode[T]) -> tuple[list[T], Summary]:
        """The output as bands of whole rows, in order, each put through `encode` while it lies in shared memory.

        `encode` must be a pure function: it runs on threads, in any order. Cancelling stops device and orbit work.
        """
        while True:
            worker = self.roster.choose(job.device)
            if job.local_size:
                worker.device.check_local_size(job.local_size)
            try:
                await self.roster.checked(worker, FIRST_CHECK)
                if (check := check_for(job, deep=False)) != FIRST_CHECK:
                    await self.roster.checked(worker, check)
                rendering = Rendering(job, worker, await worker.arithmetic(), partial(self._reference, job, worker))
                return await rendering.run(encode), rendering.summary
            except DeviceError:
                if job.device or worker in self.roster.workers:  # otherwise it has just been left out
                    raise

    async def fill_border(self, job: BorderJob) -> Summary:
        worker = self.roster.choose(job.device)
        await self.roster.checked(worker, FIRST_CHECK)
        await worker.arithmetic()
        return await fill_border(job, worker)

    def orbit_progress(self, job: RenderJob) -> float | None:
        """From 0 to 1, if the job waits for a reference orbit."""
        return self.references.progress(*waits[-1]) if (waits := self._orbit_waits.get(id(job))) else None

    async def _reference(
        self,
        job: RenderJob,
        worker: WorkerSupervisor,
        view: View,
        rows: int,
        columns: int,
        formula: Formula,
        iterations: int,
    ) -> Reference:
        await self.roster.checked(worker, check_for(job, deep=True))
        waits, wait = self._orbit_waits.setdefault(id(job), []), (view, rows, columns, formula, iterations)
        waits.append(wait)
        try:
            return await self.references.get(*wait)
        finally:
            waits.remove(wait)
            if not waits:
                del self._orbit_waits[id(job)]


def _supervisor(device: Device, options: Options, observer: Observer, seat: Seat | None) -> WorkerSupervisor:
    if seat:
        return WorkerSupervisor(device, options, observer, partial(visit_worker, seat.doors[device.key]), seat.first)
    return WorkerSupervisor(device, options, observer, partial(start_worker, device, None))
