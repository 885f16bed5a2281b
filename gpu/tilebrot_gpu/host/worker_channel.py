"""The event loop's end of the channel to one worker process, which lends out bands."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tilebrot_gpu.host.child import ChildChannel
from tilebrot_gpu.host.worker_process import WorkerProcess
from tilebrot_gpu.protocol.messages import Done, Release, Report

RELEASE_DELAY_SECONDS = 0.005


class Band(NamedTuple):
    done: Done
    content: memoryview
    release: Callable[[], None]  # to be called once the content has been read


class WorkerChannel(ChildChannel):
    def __init__(self, process: WorkerProcess, hear: Callable[["WorkerChannel", Report], None]) -> None:
        super().__init__(process, hear)
        self._shared = process.shared
        self._release_timer: asyncio.TimerHandle | None = None

    def band(self, done: Done) -> Band:
        content = self._shared[done.start : done.start + done.size]
        return Band(done, content, partial(self._release, Release(done.start, done.size)))

    def _release(self, order: Release) -> None:
        """Sent with the next order if one comes soon, since a release alone is not worth waking the worker for."""
        self._outbox.append(order)
        self._release_timer = self._release_timer or self._loop.call_later(RELEASE_DELAY_SECONDS, self._send_releases)

    def _send_releases(self) -> None:
        self._release_timer = None
        self._flush()
