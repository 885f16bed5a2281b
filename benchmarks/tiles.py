"""Runs the baseline and Tilebrot in turn under wrk, on one walk of distinct tiles, and prints the ratios.

    python -m benchmarks.tiles [--seed N] [--release FOLDER]

It needs wrk on PATH. Each service takes the best device.
"""

import argparse
import io
import os
import random
import statistics
import subprocess
import sys
import time
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import httpx
from PIL import Image

from benchmarks.harness import HERE, Load, best_device, print_table, release, tilebrot, uvicorn, wrk
from tilebrot_gpu.devices import drivers
from tilebrot_gpu.devices.discovery import Device
from tilebrot_service.machine import cores

HEAVY_TILE = "/v1/tiles/24/5269539/7835690.png?maxIterations=20000"  # in Seahorse Valley, with no interior
SIZE_SAMPLE = 200


class Results(NamedTuple):
    crowd: Load
    alone: Load
    heavy_ms: float


def heavy_tile_ms(url: str) -> float:
    with httpx.Client(base_url=url, headers={"cache-control": "no-cache"}, timeout=120, trust_env=False) as client:
        return 1000 * statistics.median(client.get(HEAVY_TILE).elapsed.total_seconds() for _ in range(7))


def size_against_pillow(client: httpx.Client, paths: list[str]) -> float:
    ours = pillows = 0
    for path in paths:
        png, again = client.get(path).raise_for_status().content, io.BytesIO()
        Image.open(io.BytesIO(png)).save(again, "PNG")
        ours, pillows = ours + len(png), pillows + again.tell()
    return ours / pillows


def baseline(device: Device, paths: list[str], options: argparse.Namespace) -> Results:
    """At its best number of workers."""
    library = device.library if device.type == "cpu" else drivers.NVIDIA_LIBRARY
    environment = os.environ | ({"OCL_ICD_FILENAMES": library} if library else {})  # an empty one crashes the loader
    trials = []
    for workers in options.baseline_workers or sorted({cores() // 2 or 1, cores()}):
        with uvicorn("plain_service", workers, "/v1/tiles/0/0/0.png", environment) as url:
            alone, heavy = wrk(url, paths, 1, options.seconds), heavy_tile_ms(url)
            trials.append((wrk(url, paths, options.connections, options.seconds), alone, heavy))
    crowds, alones, heavies = zip(*trials, strict=True)
    return Results(max(crowds), max(alones), min(heavies))


def under_load(url: str, paths: list[str], options: argparse.Namespace) -> Results:
    wrk(url, paths[::-1], options.connections, 1)
    alone, heavy = wrk(url, paths, 1, options.seconds), heavy_tile_ms(url)
    return Results(wrk(url, paths, options.connections, options.seconds, max(cores() // 4, 1)), alone, heavy)


def measure(device: Device, paths: list[str], options: argparse.Namespace) -> None:
    others = {"Baseline": baseline(device, paths, options)}
    if options.release:
        with release(options.release, cache_bytes=0) as url:
            others["Release"] = under_load(url, paths, options)
    with tilebrot(processes=options.processes, cache_bytes=0) as server:
        ours = under_load(server.url, paths, options)
        size = size_against_pillow(server.client, paths[:SIZE_SAMPLE])
    with tilebrot(processes=1) as server:
        few = paths[:50] * 4000 * options.seconds
        wrk(server.url, few, 4, 1)
        cached = wrk(server.url, few, 32, options.seconds)
    with uvicorn("empty_service", 1, "/") as url:
        empty = wrk(url, ["/"] * len(few), 32, options.seconds)

    def row(what: str, field: str, more_is_better: bool, digits: int) -> list[str]:
        figure, *theirs = map(attrgetter(field), (ours, *others.values()))
        cells = [what, f"{figure:,.{digits}f}"]
        for other in theirs:
            cells += f"{other:,.{digits}f}", f"{figure / other if more_is_better else other / figure:.1f}"
        return cells

    print(f"{device.name}, {cores()} cores, walk {options.seed}: {ours.crowd.errors + ours.alone.errors} errors\n")
    rows = [
        row(f"Uncached tiles/s, {options.connections} connections", "crowd.rate", True, 0),
        row("Their p99, ms", "crowd.p99_ms", False, 1),
        row("One at a time: tiles/s", "alone.rate", True, 0),
        row("One at a time: median, ms", "alone.median_ms", False, 2),
        row("One heavy tile, ms", "heavy_ms", False, 2),
    ]
    print_table(
        ["256 x 256 PNG tiles", "Tilebrot", *(head for name in others for head in (name, "Times better"))], rows
    )
    print(f"One process gives {cached.rate:,.0f} cached tiles/s, and an empty FastAPI route {empty.rate:,.0f}.")
    print(f"The files are {size:.2f} times the size that Pillow's default gives the same pixels.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=int(time.time()) % 10_000, help="of the walk (default: a new one)")
    parser.add_argument("--paths", type=Path, help="the output of tile_walk.py for that seed, if it is at hand")
    parser.add_argument("--seconds", type=int, default=8, help="for each load (default: 8)")
    parser.add_argument("--connections", type=int, help="default: 128 for a GPU, 16 for a CPU")
    parser.add_argument("--processes", type=int, help="Tilebrot's (default: its own choice)")
    parser.add_argument("--release", type=Path, metavar="FOLDER", help="a checkout of version 0.1, to run beside them")
    parser.add_argument("--baseline-workers", type=int, nargs="+", help="to try (default: half the cores, and all)")
    options = parser.parse_args()
    device = best_device()
    options.connections = options.connections or (16 if device.type == "cpu" else 128)
    count = options.seconds * (1200 * cores() if device.type == "cpu" else 60_000)
    walk = [sys.executable, str(HERE / "tile_walk.py"), str(count), str(options.seed)]
    paths = (options.paths.read_text() if options.paths else subprocess.check_output(walk, text=True)).split()
    # The baseline gets through few tiles, and in walking order they would all be shallow ones.
    random.Random(options.seed).shuffle(paths)
    measure(device, paths, options)


if __name__ == "__main__":
    main()
