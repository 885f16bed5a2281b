"""How soon the service starts, refuses, and recovers, and how it treats light tiles beside the heaviest work. Linux."""

import contextlib
import http.client
import json
import signal
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from benchmarks.harness import print_table, tilebrot
from tests.deploy import work
from tests.support.server import ENDLESS, Server, wait_until

MIB = 2**20
SPARE_MEMORY = 64 * MIB  # all that the HTTP process may add while it refuses
REPEATS = 3
CROWD = 300
SIEGEL_DISC = ENDLESS.rpartition("&")[0]
CROWDS = {
    "in a shallow Siegel disc": (12, 2**11, 2**11, SIEGEL_DISC),
    "on an orbit of 10^7 steps": (36, 2**35, 2**35, SIEGEL_DISC),
    "at the Feigenbaum point": (36, round((2 - 1.40115518909205) * 2**34), 2**35 - 5, ""),
}


def render(rows: int = 8, columns: int = 8, region: object = work.BUSY, **fields: object) -> tuple[str, bytes, int]:
    descriptor = {"rows": rows, "columns": columns} | fields.pop("descriptor", {})
    body = json.dumps({"region": region, "descriptor": descriptor, **fields}).encode()
    return "/v1/render", body, len(body)


# A path, a body and its stated length.
PAST_LIMITS = {
    "Side": render(16_385),
    "Pixels": render(16_384, 16_384),
    "Pixels, in a batch": render(2048, 2048, [work.BUSY] * 10_000, format="raw"),
    "Samples": render(8192, 8192, antialias=5),
    "Output": render(16_384, descriptor={"rowBytes": 2**30}),
    "maxIterations": render(maxIterations=2**31),
    "Coordinate": render(region=work.BUSY | {"re": "1e999999999"}),
    "Digits": render(region=work.BUSY | {"re": "0." + "3" * 900_000}),
    "Digits, by exponent": render(region=work.BUSY | {"re": "1e-999999999"}),
    "Span": render(region=work.BUSY | {"span": "1e-10031"}),
    "Tile level": ("/v1/tiles/33301/0/0.png", None, 0),
    "Tile index": (f"/v1/tiles/1/{'9' * 60_000}/0.png", None, 0),
    "Tile size": ("/v1/tiles/0/0/0.png?tileSize=2049", None, 0),
    "Tile border": ("/v1/tiles/0/0/0.png?border=1000000", None, 0),
    "Request line": (f"/v1/tiles/0/0/0.png?near={'n' * 70_000}", None, 0),
    "JSON body": ("/v1/render", b"", MIB + 1),
    "Upload": ("/v1/borders?border=1&borderMode=replicate&rows=9&columns=9&dataType=uint8", b"", 256 * MIB + 1),
}


def timed(server: Server, path: str, body: bytes | None = None, length: int = 0) -> tuple[int, float]:
    """The status and milliseconds of one request on a new connection."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=120)
    headers = {"content-length": str(length), "content-type": "application/octet-stream", "cache-control": "no-cache"}
    started = time.perf_counter()
    connection.request("GET" if body is None else "POST", path, body, headers)
    with connection.getresponse() as response:
        response.read()
    connection.close()
    return response.status, 1000 * (time.perf_counter() - started)


def light_tile(server: Server, index: int = 0) -> float:
    status, milliseconds = timed(server, f"/v1/tiles/6/{index % 48}/{16 + index // 48 % 32}.png?maxIterations=1000")
    assert status == 200, status
    return milliseconds


def starts() -> list[tuple[str, str]]:
    seconds, memory = [], []
    for _ in range(1 + REPEATS):  # the first fills the compile cache
        started = time.perf_counter()
        with tilebrot(processes=1) as server:
            server.client.get("/v1/tiles/0/0/0.png").raise_for_status()
            seconds.append(time.perf_counter() - started)
            time.sleep(1)
            memory.append(work.total(server, lambda process: process.memory_info().rss))
    return [
        (f"Start to first tile, median of {REPEATS}", f"{statistics.median(seconds[1:]):.2f} s"),
        ("Idle memory, as the sum of resident sets", f"{max(memory[1:]) / 1e6:.0f} MB"),
    ]


def light_beside_largest(server: Server) -> list[tuple[str, str]]:
    def latencies(seconds: float, heavy: bool) -> str:
        times, end = [], time.monotonic() + seconds
        while time.monotonic() < end:
            times += [light_tile(server, len(times) + index) for index in range(10)]
            if heavy and not server.metric("budget_samples"):  # a GPU soon finishes even that
                break
        return f"median {statistics.median(times):.1f} ms, p99 {np.percentile(times, 99):.1f} ms"

    light_tile(server)
    alone = latencies(3, heavy=False)
    with work.abandoned(server.client.base_url, work.LARGEST):
        work.wait_for_launch(server)
        beside = latencies(15, heavy=True)
    left = time.perf_counter()
    wait_until(lambda: not server.metric("queue_depth"))
    light_tile(server)
    return [
        ("Light tiles, alone", alone),
        ("Light tiles, beside 8192 x 8192 pixels of 16 samples", beside),
        ("From its client's leaving to an empty queue and a tile", f"{1000 * (time.perf_counter() - left):.0f} ms"),
    ]


def light_behind_crowd(server: Server) -> list[tuple[str, str]]:
    rows = []
    for name, (z, x, y, query) in CROWDS.items():
        light_tile(server)
        server.client.get(f"/v1/tiles/{z}/{x}/{y}.png?{query}&maxIterations=9").raise_for_status()  # its kernel
        with contextlib.ExitStack() as crowd:
            for index in range(CROWD):
                path = f"/v1/tiles/{z}/{x + index % 30}/{y + index // 30}.png?{query}&maxIterations={10**7}"
                crowd.enter_context(server.send("GET", path))
            times = []
            for index in range(20):
                time.sleep(0.2)
                times.append(light_tile(server, 24 * 48 + index))
        wait_until(lambda: not server.metric("queue_depth"))
        result = f"median {statistics.median(times):.0f} ms, worst of 20 {max(times):.0f} ms"
        rows.append((f"Light tiles, behind {CROWD} heavy ones {name}", result))
    return rows


def recovery(server: Server, number: signal.Signals) -> tuple[str, str]:
    seconds = []
    for _ in range(REPEATS):
        with ThreadPoolExecutor() as threads:
            lost = work.workers(server)
            picture = work.under_way(server, threads, lambda: server.render(work.BUSY, 1024, 1024))
            for worker in lost:
                worker.send_signal(number)
            seconds.append(light_tile(server) / 1000)
            picture.result().raise_for_status()
    return f"Next tile after {number.name} of a busy worker, worst of {REPEATS}", f"{max(seconds):.1f} s"


def refusals(server: Server) -> list[tuple[str, int, str]]:
    process = psutil.Process(server.process.pid)
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + SPARE_MEMORY,) * 2)
    rows = []
    for name, request in PAST_LIMITS.items():
        statuses, times = zip(*(timed(server, *request) for _ in range(REPEATS)), strict=True)
        assert all(400 <= status < 500 for status in statuses), (name, statuses)
        rows.append((name, statuses[0], f"{max(times):.1f}"))
    return rows


def main() -> None:
    rows = starts()
    with tilebrot(processes=1) as server:
        rows += light_beside_largest(server)
        rows += light_behind_crowd(server)
        rows += [recovery(server, signal.SIGKILL), recovery(server, signal.SIGSTOP)]
        print_table(["Measure", "Result"], rows)
        print_table(["Limit passed", "Status", f"Worst of {REPEATS}, ms"], refusals(server))


if __name__ == "__main__":
    main()
