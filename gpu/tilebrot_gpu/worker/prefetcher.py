"""Brings long reference orbits to the device on a thread, since one can take a second and rounds must go on."""

from concurrent.futures import Future, ThreadPoolExecutor

import pyopencl as cl

from tilebrot_gpu.errors import DeviceError, RefusedError
from tilebrot_gpu.worker.task import Task


class Prefetcher:
    def __init__(self, context: cl.Context) -> None:
        self._queue, self._thread = cl.CommandQueue(context), ThreadPoolExecutor(1)
        self.waiting: dict[int, tuple[Task, Future[object]]] = {}

    def takes(self, task: Task) -> bool:
        """Whether the task must wait. If so, `finished` hands it back."""
        reference, formula = task.piece.reference, task.piece.formula
        if not (task.kernel and task.kernel.loop.arguments_are_slow(reference, formula)):
            return False
        self.waiting[task.number] = (
            task,
            self._thread.submit(task.kernel.loop.arguments, self._queue, reference, formula),
        )
        return True

    def cancel(self, number: int) -> None:
        if waiting := self.waiting.pop(number, None):
            waiting[1].cancel()

    def finished(self) -> list[Task]:
        """One that is refused has its `error`. The driver's own errors are left for its launch to meet."""
        ended = [(task, upload) for task, upload in self.waiting.values() if upload.done()]
        for task, upload in ended:
            del self.waiting[task.number]
            if isinstance(error := upload.exception(), DeviceError | RefusedError):
                task.error = error
        return [task for task, _ in ended]
