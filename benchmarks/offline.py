"""A poster beside the tile route, and a video beside its encoder alone and beside version 0.1.

python -m benchmarks.offline [poster] [phases] [video] [--url URL] [--poster 40000x30000] [--video 1920x1080]
    [--from-span 4] [--frames scaled rendered auto] [--release FOLDER --release-url URL]
"""

import argparse
import contextlib
import itertools
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import gmpy2
import httpx
import psutil

from benchmarks.harness import least_seconds, print_table, tilebrot, wrk
from tilebrot.own_service import OwnService
from tilebrot.posters.outputs import maker_for
from tilebrot.renderer import Renderer
from tilebrot.sender import Sender
from tilebrot.spool import Spool
from tilebrot_service import machine

TILE = 256
POSTER_CENTER = complex(-0.75, 0)
POSTER_LIMIT = 1000
TILE_SAMPLE = 2000
FPS = 30
ENCODER_ROUNDS, SAMPLED_CLIPS = 2, 8


class Run(NamedTuple):
    seconds: float  # start-up included
    peak_bytes: int  # of the command's own process


def run_command(*arguments: object, module: str = "tilebrot_service", folder: Path | None = None) -> Run:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", module, *map(str, arguments), "--quiet"], cwd=folder)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Run(time.perf_counter() - started, peak)


def poster_zoom(rows: int) -> int:
    return max(0, math.ceil(math.log2(rows / TILE)))


def poster_request(size: str) -> dict[str, Any]:
    """Its pixels are those of one level of tiles."""
    columns, rows = map(int, size.split("x"))
    region = {"re": POSTER_CENTER.real, "im": POSTER_CENTER.imag, "span": rows * 4 / TILE / 2 ** poster_zoom(rows)}
    return {"region": region, "descriptor": {"rows": rows, "columns": columns}, "maxIterations": POSTER_LIMIT}


def measure_phases(folder: Path, size: str) -> None:
    """Where a poster's time goes: the command as a whole, and then its steps, taken one by one in this process."""
    request, table = poster_request(size), []
    link = f"#{urlencode(request['region'])}&maxIterations={POSTER_LIMIT}"
    run_command("render", link, "--size", "512x256", "-o", folder / "compiles-the-kernels.tif")
    for result in folder / "poster.png", folder / "poster.tif":
        command = run_command("render", link, "--size", size, "-o", result)
        table.append(
            (f"The command, as {result.suffix}: {result.stat().st_size / 1e6:,.0f} MB", f"{command.seconds:.2f}")
        )
        result.unlink()
        table += poster_phases(request, result)
        result.unlink()
    print_table((size, "Seconds", "CPU of the client", "CPU of the service's processes"), table)


def poster_phases(request: dict[str, Any], result: Path) -> list[tuple[str, ...]]:
    table, before, started = [], {}, time.perf_counter()

    def note(phase: str) -> None:
        nonlocal started
        seconds, spent = time.perf_counter() - started, []
        for process in psutil.Process(), *psutil.Process().children(recursive=True):
            total = sum(process.cpu_times()[:2])
            spent.append(f"{total - before.get(process.pid, 0):.2f}")
            before[process.pid] = total
        table.append((phase, f"{seconds:.2f}", spent[0], " ".join(spent[1:])))
        started = time.perf_counter()

    note("")
    service = OwnService()
    with contextlib.closing(Sender(service)) as sender, Spool.open(result) as spool:
        note("Starting the service")
        Renderer(sender).check(request)
        note("Its first pixel")
        publish, spool.publish = spool.publish, lambda: note("The pieces")
        maker_for(result)(Renderer(sender), request, spool, True)
        publish()
    note("Waiting for the disk")
    service.stop()
    note("Stopping the service")
    return table[1:]


def measure_poster(url: str, service: list[str], folder: Path, size: str, seconds: int) -> None:
    """The whole set, whose pixels are cheap, so that whatever the command adds to them shows."""
    columns, rows = map(int, size.split("x"))
    zoom = poster_zoom(rows)
    pixel = 4 / TILE / 2**zoom
    left, top = (POSTER_CENTER.real + 2) / pixel - columns / 2, (2 - POSTER_CENTER.imag) / pixel - rows / 2
    across, down = (
        range(round(start / TILE), round((start + n) / TILE)) for start, n in ((left, columns), (top, rows))
    )
    tiles = list(itertools.product(across, down))
    tiles = random.Random(1).sample(tiles, min(len(tiles), TILE_SAMPLE))
    # Each round has an escape radius of its own, so no cache helps.
    radii = [256 + random.random() for _ in range(seconds * 40_000 // len(tiles))]
    paths = [
        f"/v1/tiles/{zoom}/{x}/{y}.png?maxIterations={POSTER_LIMIT}&escapeRadius={radius}"
        for radius in radii
        for x, y in tiles
    ]
    httpx.get(url + paths.pop(), timeout=300, trust_env=False).raise_for_status()  # compiles the kernels
    threads = max(1, (psutil.cpu_count() or 1) // 4)
    tile_rate = wrk(url, paths, 32 * threads, seconds, threads).rate * TILE**2

    table = [("Tile route, PNG", "", f"{tile_rate / 1e6:,.0f}", "100%", "", "")]
    for suffix in ("png", "tif"):
        result = folder / f"poster.{suffix}"
        run = run_command("render", json.dumps(poster_request(size)), *service, "-o", result)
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


def encoder_seconds(url: str, request: dict[str, Any], doublings: float, method: str) -> float:
    """x264 alone on every core, with clips from all along the video, which lie ready in memory."""
    # These need an extra, which the poster does without.
    from av import VideoFrame

    from tilebrot.steps import ahead
    from tilebrot.videos import clips, mp4
    from tilebrot.videos.camera import Camera
    from tilebrot.videos.keyframes import Geometry
    from tilebrot.videos.scaling import Size
    from tilebrot.videos.timeline import Motion, Timeline

    size, cores, timeline = Size(**request["descriptor"]), machine.cores(), Timeline(doublings, Motion(), FPS)
    with contextlib.closing(Sender(url)) as sender:
        source = Camera(Renderer(sender), request, {}, None), timeline, 0, FPS
        scaled = clips.scaled_clips(*source, Geometry(size, 0), None, cores)
        whole = scaled if method == "scaled" else clips.rendered_clips(*source)
        sample = itertools.islice(whole, 0, None, max(timeline.frames // FPS // SAMPLED_CLIPS, 1))
        ready = list(ahead(lambda clip: [frame.to_ndarray() for frame in clip.frames], sample, cores))
    ready = [pictures for pictures in ready if len(pictures) == FPS]
    turns = list(itertools.islice(itertools.cycle(ready), max(ENCODER_ROUNDS * cores, len(ready) // cores * cores)))

    def encode(pictures: list[Any]) -> None:
        frames = (VideoFrame.from_numpy_buffer(picture, "yuv420p") for picture in pictures)
        mp4.encode_clip(frames, size, mp4.Encoding(FPS, 21, "superfast"), 1)

    with ThreadPoolExecutor(cores) as threads:
        return least_seconds(lambda: list(threads.map(encode, turns))) * timeline.frames / (len(turns) * FPS)


def measure_video(url: str, folder: Path, options: argparse.Namespace) -> None:
    """Each command has a running service, which has compiled its kernels and made the orbit."""
    columns, rows = map(int, options.video.split("x"))
    re, im = spiral_center(20 - options.span.adjusted())
    region = {"re": re, "im": im, "span": str(options.span)}
    doublings = math.log2(10) * float((options.from_span / options.span).log10())

    def video(url: str, *more: str, **command: Any) -> tuple[float, str, str]:
        speck = {"region": region, "descriptor": {"rows": 8, "columns": 8}}
        httpx.post(f"{url}/v1/render", json=speck, timeout=300, trust_env=False).raise_for_status()
        (result := folder / "zoom.mp4").unlink(missing_ok=True)
        zoom = f"#{urlencode(region)}", "--from-span", options.from_span, "--size", options.video
        run = run_command("video", *zoom, *more, "--url", url, "-o", result, **command)
        return run.seconds, f"{run.peak_bytes / 1e6:,.0f}", f"{result.stat().st_size / 1e6:,.0f}"

    table = []
    for method in options.frames:
        seconds, *megabytes = video(url, "--frames", method)
        request = {"region": region, "descriptor": {"rows": rows, "columns": columns}}
        alone = None if method == "auto" else encoder_seconds(url, request, doublings, method)
        floor = (f"{alone:.1f}", f"{alone / seconds:.0%}") if alone else ("", "")
        table.append((f"--frames {method}", f"{seconds:.1f}", *floor, *megabytes))
    if options.release:
        seconds, *megabytes = video(options.release_url, module="service", folder=options.release)
        table.append(("Version 0.1", f"{seconds:.1f}", "", "", *megabytes))
    title = f"{columns} x {rows}, {options.from_span:g} to {options.span:g}, {1 + round(FPS * doublings):,} frames"
    print_table((title, "Seconds", "x264 alone", "Of its rate", "Memory, MB", "File, MB"), table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="poster|phases|video", help="by default, the poster and the video")
    parser.add_argument("--url", help="a running service; by default, one is started, and the poster starts its own")
    parser.add_argument("--poster", default="40000x30000", metavar="WxH")
    parser.add_argument("--video", default="1920x1080", metavar="WxH")
    parser.add_argument("--from-span", default="1e-93", type=Decimal, help="where the video starts; 4 is the whole set")
    parser.add_argument("--span", default="1e-100", type=Decimal, help="where the video ends")
    parser.add_argument("--seconds", default=6, type=int, help="for the tile route")
    parser.add_argument("--frames", nargs="+", default=["scaled"], choices=("scaled", "rendered", "auto"))
    parser.add_argument("--release", type=Path, metavar="FOLDER", help="a checkout of version 0.1, to time its video")
    parser.add_argument("--release-url", metavar="URL", help="a running service of that version")
    options = parser.parse_args()
    if bool(options.release) != bool(options.release_url):
        parser.error("--release and --release-url go together")
    parts = options.parts or ["poster", "video"]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if "phases" in parts:
            measure_phases(folder, options.poster)
        if parts == ["phases"]:
            return
        url = options.url or stack.enter_context(tilebrot()).url
        if "poster" in parts:
            measure_poster(url, ["--url", url] if options.url else [], folder, options.poster, options.seconds)
        if "video" in parts:
            measure_video(url, folder, options)


if __name__ == "__main__":
    main()
