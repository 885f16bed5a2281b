"""One HTTP process: its workers, its application and uvicorn."""

import asyncio
import contextlib
import ctypes
import functools
import gc
import platform
import signal
import socket
from collections.abc import Callable, Iterator, Sequence

import uvicorn

from tilebrot_gpu.children import after_parents_death
from tilebrot_gpu.devices.discovery import Device
from tilebrot_service.http.app import create_app, routes_of
from tilebrot_service.http.state import Service
from tilebrot_service.render.shared import Shared
from tilebrot_service.routes.index import ROUTERS
from tilebrot_service.runtime.connection import Connection
from tilebrot_service.settings import Settings

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are caught for longer than uvicorn runs

    def end_at_once(self) -> None:
        self.should_exit = self.force_exit = True

    async def run_with_workers(self, listener: socket.socket, on_ready: Callable[[], None]) -> None:
        await self._service.pool.start()
        ticking = asyncio.create_task(self._tick())
        try:
            _tune_memory()
            on_ready()
            await self.serve([listener])
        finally:
            ticking.cancel()
            for task in (unfinished := list(self.server_state.tasks)):
                task.cancel()
            if unfinished:
                await asyncio.wait(unfinished, timeout=1)
            await self._service.pool.close()

    async def _tick(self) -> None:
        while True:
            self._service.tick()
            await asyncio.sleep(0.1)


def _tune_memory() -> None:
    # Requests leave almost no cycles, so looking for them as often as Python does by default is wasted.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)
    if platform.libc_ver()[0] == "glibc":
        # Left alone, it comes to keep freed memory in each thread's own heap, where no budget counts it.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_THRESHOLD, 2**22)  # above any band: fresh pages would cost several times more than its copy
        mallopt(M_TRIM_THRESHOLD, 2**23)


def run_server(
    settings: Settings,
    devices: Sequence[Device],
    listener: socket.socket,
    shared: Shared,
    process: int,
    on_ready: Callable[[], None],
) -> None:
    """Serves until SIGINT or SIGTERM, or until the supervising process is gone."""
    service = Service(settings, devices, [route.path_format for route in routes_of(ROUTERS)], shared, process)
    config = uvicorn.Config(
        create_app(ROUTERS, service),
        http=functools.partial(Connection, settings),  # type: ignore[arg-type]
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=settings.max_connections,
        timeout_keep_alive=settings.keep_alive_seconds,
        timeout_graceful_shutdown=settings.drain_seconds,
    )
    server = _Server(config, service)
    signal.signal(signal.SIGINT, server.handle_exit)
    signal.signal(signal.SIGTERM, server.handle_exit)
    after_parents_death(server.end_at_once)
    with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(server.run_with_workers(listener, on_ready))
