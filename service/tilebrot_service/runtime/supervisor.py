"""Starts the service: in this process if one is enough, and otherwise as children that are replaced when they die."""

import importlib
import logging
import multiprocessing
import signal
import socket
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from multiprocessing.process import BaseProcess

from tilebrot_gpu.devices.discovery import Device, select
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.host.worker_sharing import SharedWorkers
from tilebrot_service.monitoring.logs import configure_logs
from tilebrot_service.monitoring.shared_counters import Gauge
from tilebrot_service.render.shared import Shared
from tilebrot_service.runtime.listeners import listen, one_each
from tilebrot_service.settings import Settings, authority

POLL_SECONDS = 0.1
RESTART_SECONDS = 1.0  # between starts of one process, lest one that cannot start take a whole core
CLOSING_SECONDS = 5.0  # for a drained process to stop its children
MACOS_OPEN_FILES = 10_240  # it states no hard limit, yet may refuse more than this

logger = logging.getLogger(__name__)


def serve(settings: Settings, found: Future[list[Device]], on_ready: Callable[[str], None] = lambda url: None) -> None:
    """Serves on the devices that are being `found`, until SIGINT or SIGTERM.

    `on_ready` is given the URL once every process can render.
    """
    listener = listen(settings)
    allow_open_files()
    with ExitStack() as running:
        with ThreadPoolExecutor() as threads:
            begun = threads.submit(_begin, settings, found, running)
            if (settings.processes or 1) == 1:
                importlib.import_module("tilebrot_service.runtime.server")  # while the workers start
        devices, shares = begun.result()

        def announce() -> None:
            url = f"http://{authority(*listener.getsockname()[:2])}"
            fields = {"processes": len(shares), "devices": [device.key for device in devices]}
            logger.info("Serving on %s", url, extra={"fields": fields})
            on_ready(url)

        if len(shares) == 1:
            _run(settings, devices, listener, shares[0], 0, announce)
        else:
            Supervisor(settings, devices, one_each(listener, len(shares), settings), shares).run(announce)


def _begin(settings: Settings, found: Future[list[Device]], running: ExitStack) -> tuple[list[Device], list[Shared]]:
    """Starts the workers. Returns the devices, and what each HTTP process shares with the others."""
    devices = select(found.result(), settings.devices)
    processes = settings.process_count(devices)
    shared = Shared.among(processes, settings.cache_bytes)
    if sys.platform != "linux":  # with no doors, each process starts workers of its own
        return devices, [shared] * processes
    options = settings.gpu_options()._replace(outcomes=shared.outcomes)
    workers = running.enter_context(SharedWorkers(devices, options, settings.worker_count(devices)))
    return devices, [shared._replace(seat=workers.seat(process)) for process in range(processes)]


def allow_open_files() -> None:
    """The usual soft limits, 1,024 on Linux and 256 on macOS, are fewer than the connections that a process takes."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if soft != resource.RLIM_INFINITY:
            wanted = max(soft, MACOS_OPEN_FILES) if hard == resource.RLIM_INFINITY else hard
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _run(
    settings: Settings,
    devices: Sequence[Device],
    listener: socket.socket,
    shared: Shared,
    process: int,
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    from tilebrot_service.runtime.server import run_server

    configure_logs(settings.log_level)
    try:
        run_server(settings, devices, listener, shared, process, on_ready)
    except DeviceError as error:
        raise SystemExit(f"tilebrot: {error}") from None


class Supervisor:
    """Keeps each child's socket open, so that connections wait for a dead child's replacement."""

    def __init__(
        self, settings: Settings, devices: Sequence[Device], listeners: list[socket.socket], shares: list[Shared]
    ) -> None:
        self._settings = settings
        self._devices = devices
        self._listeners = listeners
        self._shares, self._counters = shares, shares[0].counters
        self._children: dict[int, BaseProcess] = {}
        self._next_start = dict.fromkeys(range(self._counters.processes), 0.0)
        self._stopping = False

    def run(self, on_ready: Callable[[], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        ready = False
        try:
            while not self._stopping:
                self._start_missing()
                time.sleep(POLL_SECONDS)
                if self._reap_dead() and not ready and not self._stopping:
                    raise SystemExit("tilebrot: an HTTP process failed to start; its message is above")
                if not ready and self._counters.total(Gauge.HEALTHY) == self._counters.processes:
                    ready = True
                    on_ready()
        finally:
            self._stop()

    def _on_signal(self, *_: object) -> None:
        self._stopping = True

    def _start_missing(self) -> None:
        for index, earliest in self._next_start.items():
            if index not in self._children and time.monotonic() >= earliest:
                arguments = self._settings, self._devices, self._listeners[index], self._shares[index], index
                # Not daemonic: such a process may have no children, and these need some for orbits.
                child = multiprocessing.get_context("spawn").Process(target=_run, args=arguments)
                child.start()
                self._children[index] = child
                self._next_start[index] = time.monotonic() + RESTART_SECONDS

    def _reap_dead(self) -> bool:
        dead = [index for index, child in self._children.items() if not child.is_alive()]
        for index in dead:
            child = self._children.pop(index)
            self._counters.write_off(index)
            if not self._stopping:
                logger.error("HTTP process %d ended with status %s", child.pid, child.exitcode)
        return bool(dead)

    def _stop(self) -> None:
        for listener in self._listeners:
            listener.close()
        for child in self._children.values():
            child.terminate()
        deadline = time.monotonic() + self._settings.drain_seconds + CLOSING_SECONDS
        for child in self._children.values():
            child.join(max(0, deadline - time.monotonic()))
            child.kill()
