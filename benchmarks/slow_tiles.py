"""What `auto` costs, and leaves black, in tiles round necks, cusps and the Feigenbaum point.

    python -m benchmarks.slow_tiles [--url URL] [--tiles 200] [--size 256] [--seed 1] [--no-yardstick]

The yardstick is the same tile at a limit of 2^20, which takes seconds on a CPU at the full size.
"""

import argparse
import contextlib
import io
import random
import statistics
from collections.abc import Iterator

import httpx
import numpy as np

from benchmarks.harness import print_table, tilebrot

YARDSTICK = 2**20
PLACES = {
    "necks": (-0.75, -1.25, -0.125 + 0.649519052838329j, 0.25 + 0.5j, -1.768529152467685),
    "slivers above necks": (-0.75, -1.25),
    "cusps": (0.25, -1.75),
    "the Feigenbaum point": (-1.401155189092051,),
}


def tiles(count: int, seed: int) -> Iterator[tuple[str, str]]:
    """Each with its kind of place. Half are at the last zooms of the direct loop, where counts are highest."""
    rng = random.Random(seed)
    for index in range(count):
        kind = list(PLACES)[index % len(PLACES)]
        point, z = complex(rng.choice(PLACES[kind])), rng.randint(rng.choice((8, 26)), 33)
        if kind == "slivers above necks":
            point += 1j * 10 ** rng.uniform(-5.6, -4.2)
        side = 4 / 2**z
        x, y = (int(offset / side) + rng.choice((-1, 0, 0, 1)) for offset in (point.real + 2, 2 - point.imag))
        yield kind, f"/v1/tiles/{z}/{x}/{y}.npy"


def black_share(client: httpx.Client, path: str, size: int, limit: int | str) -> tuple[float, httpx.Headers]:
    response = client.get(path, params={"value": "smooth", "tileSize": size, "maxIterations": limit})
    return float(np.isinf(np.load(io.BytesIO(response.raise_for_status().content))).mean()), response.headers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--url")
    parser.add_argument("--tiles", type=int, default=200)
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--yardstick", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()

    found: dict[str, list[tuple[float, float]]] = {kind: [] for kind in PLACES}
    with contextlib.ExitStack() as stack:
        url = options.url or stack.enter_context(tilebrot(processes=1)).url
        client = stack.enter_context(httpx.Client(base_url=url, timeout=600, trust_env=False))
        for kind, path in tiles(options.tiles, options.seed):
            black, headers = black_share(client, path, options.size, "auto")
            compared = options.yardstick and int(headers["x-max-iterations"]) < YARDSTICK
            excess = black - black_share(client, path, options.size, YARDSTICK)[0] if compared else 0
            found[kind].append((float(headers["x-kernel-ms"]), excess))

    rows = []
    for kind, results in found.items():
        times, excesses = zip(*results, strict=True)
        figures = (f"{figure(times):,.1f}" for figure in (statistics.median, statistics.mean, max))
        black = (f"{max(excesses):.2%}", sum(excess > 0.01 for excess in excesses)) if options.yardstick else ("", "")
        rows.append((kind, len(results), *figures, *black))
    heads = "Tiles", "Device ms: median", "Mean", "Most", "Most extra black", "Tiles over 1%"
    print_table((f"{options.size} x {options.size}", *heads), rows)


if __name__ == "__main__":
    main()
