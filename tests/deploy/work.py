"""Work of known weight to give a server, and ways to watch what its processes do with it."""

import contextlib
import json
import socket
import time

import numpy as np
import psutil

from tests.support.oracles import Grid, exact_count, steady_count, tile_region
from tests.support.server import as_array, wait_until

# Seahorse valley: thousands of steps a pixel, and almost no interior that could be skipped.
BUSY = {"re": "-0.743643887037", "im": "0.131825904205", "span": "1e-8"}
LARGEST = {"region": BUSY, "descriptor": {"rows": 8192, "columns": 8192}, "antialias": 4, "maxIterations": 100_000}
# Just off the cusp a point takes some 1e8 steps to escape, and at this depth each is slow.
CUSP = {"re": "0.250000000000001", "im": "0", "span": "1e-9000"}
ENDLESS_ORBIT = {"region": CUSP, "descriptor": {"rows": 2, "columns": 2}, "maxIterations": 10**7, "format": "npy"}
TILE_LIMIT = 1500


def tile_near_i(z, right=0, down=0):
    """The point i lies on the set's boundary, and at the corner of a tile on every level."""
    return z, 2 ** (z - 1) + right, 2 ** (z - 2) + down


def counts_path(tile, size=32):
    return "/v1/tiles/{}/{}/{}.npy".format(*tile) + f"?tileSize={size}&maxIterations={TILE_LIMIT}"


def wrong_pixels(counts, tile, pixels):
    """Those of the pixels at which a tile's counts are not the true ones."""
    grid = Grid.of(tile_region(*tile), *counts.shape)
    return [
        (row, column)
        for row, column in pixels
        if counts[row, column] != exact_count(*grid.point(row, column), TILE_LIMIT, tile[0] + 96)
        and steady_count(grid, row, column, TILE_LIMIT) not in (None, counts[row, column])
    ]


def check_tile(client, tile):
    counts = as_array(client.get(counts_path(tile), headers={"cache-control": "no-cache"}))
    assert not wrong_pixels(counts, tile, np.random.default_rng(1).integers(32, size=(24, 2)).tolist())
    return counts


@contextlib.contextmanager
def abandoned(url, request):
    """Posts a render, and hangs up at the end of the block."""
    body = json.dumps(request).encode()
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(b"POST /v1/render HTTP/1.1\r\nHost: tests\r\nContent-Type: application/json\r\n")
        connection.sendall(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        yield


def family(server):
    return [psutil.Process(server.process.pid), *server.descendants()]


def workers(server):
    """The processes that have loaded OpenCL and share bands, which the orbit process does not."""
    found = []
    for process in server.descendants():
        with contextlib.suppress(psutil.Error):
            mapped = " ".join(region.path for region in process.memory_maps())
            if "pyopencl" in mapped and "tilebrot-bands" in mapped:
                found.append(process)
    return found


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def total(server, measure):
    amount = 0
    for process in family(server):
        with contextlib.suppress(psutil.Error):
            amount += measure(process)
    return amount


def memory_bytes(server):
    """Pages that several processes share count once."""
    return total(server, lambda process: process.memory_full_info().pss)


def wait_for_launch(server, before=None):
    before = server.metric("device_seconds_total") if before is None else before
    wait_until(lambda: server.metric("device_seconds_total") > before)


def under_way(server, threads, request):
    """The future of a request whose work has reached the device. A fast device may have finished it too."""
    before = server.metric("device_seconds_total")
    future = threads.submit(request)
    wait_for_launch(server, before)
    return future


def running_threads(process):
    """A process's own status is only that of its first thread, which runs no kernel."""
    return sum(psutil.Process(thread.id).status() == psutil.STATUS_RUNNING for thread in process.threads())


def is_idle(server):
    """Whether nothing was launched for a while, and no process so much as wanted a core."""
    before = server.metric("device_seconds_total")
    running = 0
    for _ in range(20):
        time.sleep(0.02)
        running += total(server, running_threads) > 0
    return running < 10 and server.metric("device_seconds_total") == before and not server.metric("queue_depth")
