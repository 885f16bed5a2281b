"""A poster beside the tile route, and a video beside rendering each of its frames.

python -m benchmarks.offline [poster] [video] [--url URL] [--poster 40000x30000] [--video 1920x1080] [--from-span 4]
"""

import argparse
import contextlib
import itertools
import math
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import gmpy2
import httpx
import psutil

from benchmarks.harness import print_table, tilebrot, wrk

TILE = 256
POSTER_CENTER = complex(-0.75, 0)
POSTER_LIMIT = 1000
TILE_SAMPLE = 2000


class Run(NamedTuple):
    seconds: float  # start-up included
    peak_bytes: int  # of the command's own process


def run_command(*arguments: object) -> Run:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "tilebrot_service", *map(str, arguments), "--quiet"])
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Run(time.perf_counter() - started, peak)


def measure_poster(url: str, service: list[str], folder: Path, size: str, seconds: int) -> None:
    """The whole set, whose pixels are cheap, so that whatever the command adds to them shows."""
    columns, rows = map(int, size.split("x"))
    zoom = max(0, math.ceil(math.log2(rows / TILE)))
    pixel = 4 / TILE / 2**zoom
    left, top = (POSTER_CENTER.real + 2) / pixel - columns / 2, (2 - POSTER_CENTER.imag) / pixel - rows / 2
    across, down = (
        range(round(start / TILE), round((start + n) / TILE)) for start, n in ((left, columns), (top, rows))
    )
    tiles = list(itertools.product(across, down))
    tiles = random.Random(1).sample(tiles, min(len(tiles), TILE_SAMPLE))
    # Each round has colours of its own, so no cache helps.
    offsets = [random.random() for _ in range(seconds * 40_000 // len(tiles))]
    paths = [
        f"/v1/tiles/{zoom}/{x}/{y}.png?maxIterations={POSTER_LIMIT}&colorOffset={offset}"
        for offset in offsets
        for x, y in tiles
    ]
    httpx.get(url + paths.pop(), timeout=300, trust_env=False).raise_for_status()  # compiles the kernels
    threads = max(1, (psutil.cpu_count() or 1) // 4)
    tile_rate = wrk(url, paths, 32 * threads, seconds, threads).rate * TILE**2

    table = [("Tile route, PNG", "", f"{tile_rate / 1e6:,.0f}", "100%", "", "")]
    place = f"#re={POSTER_CENTER.real}&im={POSTER_CENTER.imag}&span={rows * pixel}&maxIterations={POSTER_LIMIT}"
    for suffix in ("png", "tif"):
        result = folder / f"poster.{suffix}"
        run = run_command("render", place, "--size", size, *service, "-o", result)
        rate = rows * columns / run.seconds
        megabytes = (f"{size_bytes / 1e6:,.0f}" for size_bytes in (run.peak_bytes, result.stat().st_size))
        table.append((result.name, f"{run.seconds:.1f}", f"{rate / 1e6:,.0f}", f"{rate / tile_rate:.0%}", *megabytes))
        result.unlink()
    print_table(
        (f"{columns:,} x {rows:,}", "Seconds", "Mpixel/s", "Of the tile route", "Memory, MB", "File, MB"), table
    )


def spiral_center(digits: int) -> tuple[str, str]:
    """A Misiurewicz point of Seahorse Valley, to any depth: its orbit falls on a fixed point after 24 steps."""
    with gmpy2.context(precision=4 * digits + 64):
        c = gmpy2.mpc("-0.77568377+0.13646737j")
        for _ in range(digits.bit_length() + 8):
            z = dz = gmpy2.mpc(0)
            for _ in range(24):
                z, dz = z * z + c, 2 * z * dz + 1
            c -= (z * z + c - z) / (2 * z * dz + 1 - dz)
        return f"{c.real:.{digits}f}", f"{c.imag:.{digits}f}"


def measure_video(url: str, folder: Path, size: str, first: Decimal, span: Decimal, samples: int) -> None:
    """The other way is timed on evenly spread frames, after the video has warmed the orbit, and encodes nothing."""
    columns, rows = map(int, size.split("x"))
    re, im = spiral_center(20 - span.adjusted())
    result = folder / "zoom.mp4"
    speck = {"region": {"re": re, "im": im, "span": str(span)}, "descriptor": {"rows": 8, "columns": 8}}
    httpx.post(f"{url}/v1/render", json=speck, timeout=300, trust_env=False).raise_for_status()  # compiles the kernels
    run = run_command(
        "video", f"#re={re}&im={im}&span={span}", "--from-span", first, "--size", size, "--url", url, "-o", result
    )
    import av  # an extra, which the poster does without

    with av.open(result) as video:
        frames = video.streams.video[0].frames

    def render_frame(sample: int) -> None:
        region = {"re": re, "im": im, "span": f"{first * (span / first) ** Decimal((sample + 0.5) / samples):.15e}"}
        body = {"region": region, "descriptor": {"rows": rows, "columns": columns}, "value": "color", "format": "raw"}
        client.post("/v1/render", json=body).raise_for_status()

    with httpx.Client(base_url=url, timeout=600, trust_env=False) as client, ThreadPoolExecutor(4) as threads:
        started = time.perf_counter()
        list(threads.map(render_frame, range(samples)))
        each_frame = (time.perf_counter() - started) / samples * frames
    megabytes = (f"{size_bytes / 1e6:,.0f}" for size_bytes in (run.peak_bytes, result.stat().st_size))
    print_table(
        (
            f"{columns} x {rows}, {first:g} to {span:g}, {frames:,} frames",
            "Seconds",
            "Times as fast",
            "Memory, MB",
            "File, MB",
        ),
        [
            (f"Rendering each frame, from {samples} of them", f"{each_frame:,.0f}", "1", "", ""),
            ("tilebrot video", f"{run.seconds:,.0f}", f"{each_frame / run.seconds:.1f}", *megabytes),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="poster|video", help="by default, both")
    parser.add_argument("--url", help="a running service; by default, one is started, and the poster starts its own")
    parser.add_argument("--poster", default="40000x30000", metavar="WxH")
    parser.add_argument("--video", default="1920x1080", metavar="WxH")
    parser.add_argument("--from-span", default="1e-93", type=Decimal, help="where the video starts; 4 is the whole set")
    parser.add_argument("--span", default="1e-100", type=Decimal, help="where the video ends")
    parser.add_argument("--seconds", default=6, type=int, help="for the tile route")
    parser.add_argument("--samples", default=8, type=int, help="frames that are rendered singly")
    options = parser.parse_args()
    parts = options.parts or ["poster", "video"]
    with contextlib.ExitStack() as stack:
        url = options.url or stack.enter_context(tilebrot()).url
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if "poster" in parts:
            measure_poster(url, ["--url", url] if options.url else [], folder, options.poster, options.seconds)
        if "video" in parts:
            measure_video(url, folder, options.video, options.from_span, options.span, options.samples)


if __name__ == "__main__":
    main()
