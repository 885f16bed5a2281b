"""The Python client: a memory map beside one large request, and a data set of Julia sets beside a batch of one set.

python -m benchmarks.arrays [--side 20000] [--url URL]
"""

import argparse
import contextlib
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks import harness
from benchmarks.harness import least_seconds, print_table
from tilebrot import Client
from tilebrot.sender import Sender

WHOLE_SET = {"re": -0.7, "im": 0, "span": 3}
LIMIT = 200
LARGEST_REQUEST = 8192
JULIA_SETS, JULIA_SIDE, JULIA_LIMIT = 2000, 64, 255


class OwnMemory(threading.Thread):
    """Watches the pages of this process that no file backs."""

    peak, watching = 0, True

    def run(self) -> None:
        while self.watching:
            memory = psutil.Process().memory_info()
            self.peak = max(self.peak, memory.rss - memory.shared)
            time.sleep(0.02)


def measure_map(client: Client, url: str, side: int) -> None:
    size = {"rows": LARGEST_REQUEST, "columns": LARGEST_REQUEST}
    request = {"region": WHOLE_SET, "descriptor": size, "value": "count", "maxIterations": LIMIT}
    client.render(request, 8, 8)
    with contextlib.closing(Sender(url)) as sender:
        one = least_seconds(lambda: sender.send("/v1/render", request), 2)
    (memory := OwnMemory(daemon=True)).start()
    with tempfile.TemporaryDirectory() as folder:
        out = np.lib.format.open_memmap(Path(folder, "counts.npy"), "w+", np.int32, (side, side))
        mapped = least_seconds(lambda: client.render(request, side, side, out=out, progress=False))
    memory.watching = False
    floor, rate = LARGEST_REQUEST**2 / one / 1e6, side**2 / mapped / 1e6
    print_table(
        ("Counts as int32", "Seconds", "Mpixel/s", "Of one request", "The client's own memory, MB"),
        [
            (f"One request of {LARGEST_REQUEST:,} squared", f"{one:.2f}", f"{floor:.0f}", "100%", ""),
            (f"A map of {side:,} squared", f"{mapped:.2f}", f"{rate:.0f}", f"{rate / floor:.0%}", memory.peak // 10**6),
        ],
    )


def measure_data_set(client: Client) -> None:
    """The one constant is the data set's whose picture is nearest to the mean in iterations."""
    constants, square = np.random.default_rng(1).uniform(-1, 1, (JULIA_SETS, 2)), {"re": 0, "im": 0, "span": 3}

    def render(regions: object, re: object, im: object) -> np.ndarray:
        fields = {"value": "count", "max_iterations": JULIA_LIMIT, "julia_re": re, "julia_im": im}
        return client.render(regions, JULIA_SIDE, JULIA_SIDE, **fields).array

    iterations = render(square, *constants.T).sum(axis=(1, 2))
    typical = constants[np.argmin(abs(iterations - iterations.mean()))]
    many = least_seconds(lambda: render(square, *constants.T), 3)
    one = least_seconds(lambda: render([square] * JULIA_SETS, *typical), 3)
    print_table(
        (f"{JULIA_SETS:,} Julia sets of {JULIA_SIDE} squared", "Seconds", "Times as long"),
        [("One constant", f"{one:.2f}", 1), ("A constant for each", f"{many:.2f}", f"{many / one:.2f}")],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--side", default=20_000, type=int, help="of the memory map")
    parser.add_argument("--url", help="a running service; by default one is started, and the client starts its own")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        url = options.url or stack.enter_context(harness.tilebrot(processes=1)).url
        client = stack.enter_context(Client(options.url))
        measure_map(client, url, options.side)
        measure_data_set(client)


if __name__ == "__main__":
    main()
