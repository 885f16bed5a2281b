"""Which devices serve: each must start, and give the known answers for a kind of picture before it draws one."""

import asyncio
import logging
from collections.abc import Sequence

from tilebrot_gpu.deep.references import References
from tilebrot_gpu.devices.discovery import Device, device_by_key
from tilebrot_gpu.devices.verdicts import ORBITS, PASSED, START, Verdicts
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.host.known_answers import FIRST_CHECK, Draw, fault_in
from tilebrot_gpu.host.orbit_process import OrbitProcess
from tilebrot_gpu.host.rendering import Rendering
from tilebrot_gpu.host.worker_supervisor import WorkerSupervisor
from tilebrot_gpu.job import RenderJob
from tilebrot_gpu.options import Options

log = logging.getLogger(__name__)


class Roster:
    def __init__(
        self, workers: Sequence[WorkerSupervisor], options: Options, orbits: OrbitProcess, references: References
    ) -> None:
        self._options, self._orbits, self._references = options, orbits, references
        self._checks: dict[tuple[WorkerSupervisor, str], asyncio.Task[None]] = {}
        self._turn = 0
        self._enrol(list(workers))

    def _enrol(self, workers: list[WorkerSupervisor]) -> None:
        self.workers = workers
        self.devices: list[Device] = [worker.device for worker in workers]
        self.best = [worker for worker in workers if worker.device.model == self.devices[0].model]

    async def start(self) -> None:
        """Returns when the best model that works is ready. Others start when a request names them."""
        while True:
            tried = self.best
            faults = await asyncio.gather(*(self.checked(each, FIRST_CHECK) for each in tried), return_exceptions=True)
            for worker, fault in zip(tried, faults, strict=True):
                if fault and worker in self.workers and (all(faults) or not worker.broken):
                    raise fault
            if self.best is tried:
                return

    def choose(self, key: str | None) -> WorkerSupervisor:
        if key is not None:
            return self.workers[self.devices.index(device_by_key(self.devices, key))]
        if len(self.best) == 1:
            return self.best[0]
        # The least busy of the best model; among equals, each in turn.
        self._turn = (self._turn + 1) % len(self.best)
        in_turn = self.best[self._turn :] + self.best[: self._turn]
        return min(in_turn, key=lambda worker: (worker.broken, len(worker.pending)))

    def begin_check(self, worker: WorkerSupervisor, check: str) -> asyncio.Task[None]:
        """A check that has passed is not repeated. One that has failed is, since the cause may have gone."""
        task = self._checks.get((worker, check))
        if task is None or (task.done() and task.exception()):
            task = self._checks[worker, check] = asyncio.create_task(self._check(worker, check))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody may be waiting by then
        return task

    async def checked(self, worker: WorkerSupervisor, check: str) -> None:
        """Raises DeviceError if the device fails. It has then been left out, if it can be."""
        if not (task := self.begin_check(worker, check)).done():
            await asyncio.shield(task)

    async def verdict(self, worker: WorkerSupervisor, check: str, afresh: bool = False) -> str:
        """PASSED, or the fault."""
        verdicts = Verdicts(worker.device, self._options)
        try:
            arithmetic = await worker.arithmetic()
        except DeviceError as error:
            verdicts.put(self._options.arithmetic, START, fault := f"it did not start: {error}")
            return fault
        verdicts.forget(self._options.arithmetic, START)
        if afresh:
            verdicts.forget(self._options.arithmetic, ORBITS)
        elif known := verdicts.get(arithmetic, self._name_of(check)):
            return known

        async def draw(job: RenderJob) -> list[bytes]:
            return await Rendering(job, worker, arithmetic, self._references.get).run(bytes)

        helper = self._orbits.device
        verdict, lasting = await _attempt(check, draw)
        if verdict != PASSED and check.startswith("deep") and helper != worker.device:
            # The fault may lie with the device that computed the orbit.
            await self._make_orbits_on(worker.device)
            blame, (verdict, lasting) = verdict, await _attempt(check, draw)
            if verdict == PASSED:
                log.error("Left out %s as a maker of reference orbits: %s", helper.key, blame)
                Verdicts(helper, self._options).put(self._options.arithmetic, ORBITS, blame)
            else:
                await self._make_orbits_on(helper)
        if lasting:
            verdicts.put(arithmetic, self._name_of(check), verdict)
        return verdict

    async def close(self) -> None:
        for task in self._checks.values():
            task.cancel()
        await asyncio.gather(*self._checks.values(), return_exceptions=True)

    def _name_of(self, check: str) -> str:
        """A deep verdict holds only for orbits from the same driver."""
        return f"{check}-{self._orbits.device.fingerprint}" if check.startswith("deep") else check

    async def _make_orbits_on(self, device: Device) -> None:
        await self._orbits.choose([device])
        self._references.forget()

    async def _check(self, worker: WorkerSupervisor, check: str) -> None:
        verdict = await self.verdict(worker, check)
        if verdict == PASSED and check == FIRST_CHECK and self._can_do_without(worker):
            verdict = Verdicts(worker.device, self._options).fault() or PASSED  # from a later check, in an earlier run
        if verdict == PASSED:
            return
        key = worker.device.key
        if self._can_do_without(worker):
            log.error("Left out %s: %s", key, verdict)
            self._enrol([other for other in self.workers if other is not worker])
            if check == FIRST_CHECK:  # after that, it may have other pictures in hand
                await worker.close()
        raise DeviceError(f"{key} cannot be used: {verdict}")

    def _can_do_without(self, worker: WorkerSupervisor) -> bool:
        """The last device stays for the kinds of picture that it gets right, and so does one that was asked for."""
        return worker in self.workers and len(self.workers) > 1 and worker.device.key not in self._options.named_devices


async def _attempt(check: str, draw: Draw) -> tuple[str, bool]:
    """The verdict, and whether it will last. A check that could not be run may only have lacked memory."""
    try:
        wrong = await fault_in(check, draw)
    except DeviceError as error:
        return f"it could not run the {check} check: {error}", False
    return f"it failed the {check} check: {wrong}" if wrong else PASSED, True
