"""What the benchmarks share: services to start, and wrk to load them with."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.support.server import Server
from tilebrot_gpu.devices.discovery import Device, discover, select
from tilebrot_service.settings import load_settings

HERE = Path(__file__).parent
MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3, "m": 6e4}

Timings = Iterator[tuple[str, str, float, float]]  # the work, what its floor is, and the seconds of both


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float
    errors: int


def best_device() -> Device:
    """The one that a service started here would use."""
    return select(discover(), load_settings().devices)[0]


@contextlib.contextmanager
def tilebrot(**settings: object) -> Iterator[Server]:
    """With the settings given, then those of the environment, then the defaults."""
    inherited = {name[9:].lower(): value for name, value in os.environ.items() if name.startswith("TILEBROT_")}
    inherited.pop("log_level", None)  # the service is known to be ready by a line of its log
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder, "log"), **{"processes": None} | inherited | settings).start()
        try:
            yield server
        finally:
            server.stop()


@contextlib.contextmanager
def release(folder: Path, **settings: object) -> Iterator[str]:
    """The URL of a service from that checkout of version 0.1."""
    settings = {"cache_dir": load_settings().cache_dir / "benchmark-release", "log_level": "warning"} | settings
    environment = {f"TILEBROT_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
    environment["PYTHONPATH"] = os.pathsep.join([str(folder.absolute()), *sys.path])  # for its child processes
    with served([sys.executable, "-m", "service", "serve"], "/health", os.environ | environment, folder) as url:
        yield url


@contextlib.contextmanager
def uvicorn(module: str, workers: int, ready_path: str, environment: dict[str, str] | None = None) -> Iterator[str]:
    """The URL of one of this folder's plain FastAPI apps."""
    options = ["--app-dir", str(HERE), "--workers", str(workers), "--log-level", "warning"]
    with served([sys.executable, "-m", "uvicorn", f"{module}:app", *options], ready_path, environment) as url:
        time.sleep(workers / 4)  # the first to answer is not the last to start
        yield url


@contextlib.contextmanager
def served(
    command: Sequence[str], ready_path: str, environment: dict[str, str] | None = None, folder: Path | None = None
) -> Iterator[str]:
    """The URL of a server that takes `--port`."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    process = subprocess.Popen([*command, "--port", str(port)], env=environment, cwd=folder)
    try:
        url = f"http://127.0.0.1:{port}"
        while process.poll() is None:
            with contextlib.suppress(httpx.TransportError):
                httpx.get(url + ready_path, timeout=120, trust_env=False).raise_for_status()
                break
            time.sleep(0.1)
        else:
            raise SystemExit(f"{' '.join(command)} stopped as it started, with status {process.returncode}")
        yield url
    finally:
        process.terminate()
        process.wait()


def wrk(url: str, paths: Sequence[str], connections: int, seconds: int, threads: int = 1) -> Load:
    """Asks for each path once at most. With several threads, each is a wrk of its own with a share of the paths."""
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for index in range(threads):
            share = Path(folder, str(index))
            share.write_text("\n".join(paths[index::threads]))
            load = ["-t1", f"-c{connections // threads}", f"-d{seconds}s", "--timeout", "60s", "--latency"]
            command = ["wrk", *load, "-s", str(HERE / "paths.lua"), url, "--", str(share)]
            runs.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        loads = [_read_report(run.communicate()[0]) for run in runs]
    rates, medians, tails, errors = zip(*loads, strict=True)
    return Load(sum(rates), max(medians), max(tails), sum(errors))


def _read_report(report: str) -> Load:
    if "Requests/sec" not in report:
        raise SystemExit(f"wrk failed: {report}")
    if "out of paths" in report:
        raise SystemExit("wrk ran out of paths: ask for more tiles or fewer seconds")
    latency = {
        share: float(number) * MILLISECONDS[unit]
        for share, number, unit in re.findall(r"^\s+(\d+)%\s+([\d.]+)(\w+)", report, re.MULTILINE)
    }
    faults = "".join(re.findall(r"Socket errors:(.*)|$", report) + re.findall(r"3xx responses:(.*)", report))
    rate = float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])
    return Load(rate, latency["50"], latency["99"], sum(map(int, re.findall(r"\d+", faults))))


def least_seconds(action: Callable[[], object], tries: int = 1) -> float:
    def once() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return min(once() for _ in range(tries))


def print_table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, for docs/performance.md."""
    for row in heads, ["---"] * len(heads), *rows:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
