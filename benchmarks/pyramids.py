"""Measures the rate of each pyramid protocol beside the plain tile route, on the same tiles, in turns.

    python -m benchmarks.pyramids [--url URL]

With no URL it starts a service of its own. It needs wrk on PATH.
"""

import argparse
import contextlib
import random
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import httpx

from tests.support.server import Server

PLACES = (-0.7436438870 + 0.1318259042j, -0.1010963638 + 0.9562865108j, -1.7686 + 0.0017j, 0.2500001 + 0.55j, 1j)
LAST_ZOOM = 22

# wrk goes round the file of paths, with any further argument as its Cache-Control header.
SCRIPT = """
local requests, sent = {}, 0
function init(args)
  wrk.headers["Cache-Control"] = args[2]
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
"""


def choose_tiles(count: int, seed: int) -> list[tuple[int, int, int]]:
    """Tiles of every zoom, beside points of the set's edge."""
    dice = random.Random(seed)

    def tile() -> tuple[int, int, int]:
        z, place = dice.randint(5, LAST_ZOOM), dice.choice(PLACES)
        x, y = (int(part / 4 * 2**z) + dice.randint(-1, 1) for part in (2 + place.real, 2 - place.imag))
        return z, x, y

    return [tile() for _ in range(count)]


def paths_by_route(url: str, tiles: list[tuple[int, int, int]], limit: int) -> dict[str, list[str]]:
    request = {"region": {"re": 0, "im": 0, "span": 4}, "maxIterations": limit}
    links = httpx.post(f"{url}/v1/pyramids", json=request).raise_for_status().json()
    xyz, iiif, dzi = (httpx.URL(links[name]).path for name in ("xyz", "iiif", "dzi"))

    def region(z: int, x: int, y: int) -> str:
        side = 256 << LAST_ZOOM - z
        return f"{x * side},{y * side},{side},{side}"

    return {
        "/v1/tiles": [f"/v1/tiles/{z}/{x}/{y}.png?maxIterations={limit}" for z, x, y in tiles],
        "XYZ": [xyz.format(z=z, x=x, y=y) for z, x, y in tiles],
        "IIIF": [iiif.replace("info.json", f"{region(*tile)}/256,256/0/default.png") for tile in tiles],
        "Deep Zoom": [f"{dzi.removesuffix('.dzi')}_files/{z + 8}/{x}_{y}.png" for z, x, y in tiles],
    }


def rate(url: str, paths: list[str], seconds: int, connections: int, cache_control: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.lua").write_text(SCRIPT)
        Path(folder, "paths").write_text("\n".join(paths))
        load = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s"]
        command = ["wrk", *load, "-s", "script.lua", url, "--", "paths", cache_control]
        report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"Some requests failed:\n{report}")
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


def measure(url: str, options: argparse.Namespace) -> None:
    routes = paths_by_route(url, choose_tiles(options.tiles, options.seed), options.max_iterations)
    for paths in routes.values():  # so that kernels are compiled before any clock runs
        httpx.get(url + paths[0], timeout=120).raise_for_status()
    print(f"Tiles a second over {options.connections} connections: medians of {options.rounds} rounds")
    print(f"{'':<10}{'route':<12}{'rate':>9}{'of plain':>10}")
    for title, cache_control in (("rendered", "no-cache"), ("cached", "max-age=60")):
        rounds = [
            [rate(url, paths, options.seconds, options.connections, cache_control) for paths in routes.values()]
            for _ in range(options.rounds)
        ]
        for index, name in enumerate(routes):
            speed = statistics.median(each[index] for each in rounds)
            share = statistics.median(each[index] / each[0] for each in rounds)
            print(f"{title:<10}{name:<12}{speed:>9,.0f}{share:>10.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--url", help="a running service")
    for name, default, meaning in (
        ("seconds", 1, "for each route in each round"),
        ("rounds", 5, "of all routes in turn"),
        ("connections", 32, "held open by wrk"),
        ("tiles", 40, "how many to go round"),
        ("max-iterations", 2000, "of every tile"),
        ("seed", 1, "chooses the tiles"),
    ):
        parser.add_argument(f"--{name}", type=int, default=default, help=f"{meaning} (default: {default})")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        if not options.url:
            server = Server(Path(stack.enter_context(tempfile.TemporaryDirectory()), "log")).start()
            stack.callback(server.stop)
            options.url = server.url
        measure(options.url.rstrip("/"), options)


if __name__ == "__main__":
    main()
