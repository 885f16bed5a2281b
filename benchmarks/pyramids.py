"""Measures the rate of each pyramid protocol beside the plain tile route, on the same tiles, in turns.

    python -m benchmarks.pyramids [--url URL]

With no URL it starts a service of its own. It needs wrk on PATH.
"""

import argparse
import contextlib
import itertools
import random
import statistics

import httpx

from benchmarks.harness import print_table, tilebrot, wrk

PLACES = (-0.7436438870 + 0.1318259042j, -0.1010963638 + 0.9562865108j, -1.7686 + 0.0017j, 0.2500001 + 0.55j, 1j)
ROUTES = ("/v1/tiles", "XYZ", "IIIF", "Deep Zoom")
LAST_ZOOM = 22
LIMIT = 2000
CACHED_TILES = 50

Tile = tuple[int, int, int]


def tiles_near_the_edge(seed: int) -> list[Tile]:
    """About 100,000 distinct ones, shuffled."""
    near = range(-20, 21)
    tiles = {
        (z, int((2 + place.real) / 4 * 2**z) + right, int((2 - place.imag) / 4 * 2**z) + down)
        for z, place, right, down in itertools.product(range(11, LAST_ZOOM + 1), PLACES, near, near)
    }
    return random.Random(seed).sample(sorted(tiles), len(tiles))


def fresh_paths(url: str, route: str, tiles: list[Tile]) -> list[str]:
    """A slightly new escape radius each time keeps the work the same and the caches cold."""
    fields = {"maxIterations": LIMIT, "escapeRadius": round(256 + random.random(), 9)}
    if route == "/v1/tiles":
        query = httpx.QueryParams(fields)
        return [f"/v1/tiles/{z}/{x}/{y}.png?{query}" for z, x, y in tiles]
    request = {"region": {"re": 0, "im": 0, "span": 4}, **fields}
    links = httpx.post(f"{url}/v1/pyramids", json=request, trust_env=False).raise_for_status().json()
    xyz, iiif, dzi = (httpx.URL(links[name]).path for name in ("xyz", "iiif", "dzi"))
    if route == "XYZ":
        return [xyz.format(z=z, x=x, y=y) for z, x, y in tiles]
    if route == "IIIF":
        return [iiif.replace("info.json", f"{iiif_region(*tile)}/256,256/0/default.png") for tile in tiles]
    return [f"{dzi.removesuffix('.dzi')}_files/{z + 8}/{x}_{y}.png" for z, x, y in tiles]


def iiif_region(z: int, x: int, y: int) -> str:
    side = 256 << (LAST_ZOOM - z)
    return f"{x * side},{y * side},{side},{side}"


def measure(url: str, options: argparse.Namespace) -> None:
    def rate(paths: list[str]) -> float:
        load = wrk(url, paths, options.connections, options.seconds)
        if load.errors:
            raise SystemExit(f"{load.errors} requests failed")
        return load.rate

    tiles = tiles_near_the_edge(options.seed)
    few = [fresh_paths(url, route, tiles[:CACHED_TILES]) * 2000 * options.seconds for route in ROUTES]
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        for paths in few:
            for path in paths[:CACHED_TILES]:
                client.get(path).raise_for_status()
            rate(paths)  # fills the caches of any other processes
    cached = [[rate(paths) for paths in few] for _ in range(options.rounds)]
    del tiles[int(2 * max(map(max, cached)) * options.seconds) :]  # more than can be rendered in the time
    rendered = [[rate(fresh_paths(url, route, tiles)) for route in ROUTES] for _ in range(options.rounds)]

    def cells(rounds: list[list[float]], index: int) -> tuple[str, str]:
        speed = statistics.median(each[index] for each in rounds)
        return f"{speed:,.0f}", f"{statistics.median(each[index] / each[0] for each in rounds):.0%}"

    print(f"256 x 256 PNG tiles over {options.connections} connections; medians of {options.rounds} rounds\n")
    rows = [(route, *cells(rendered, index), *cells(cached, index)) for index, route in enumerate(ROUTES)]
    print_table(("Route", "Uncached tiles/s", "Of plain", "Cached tiles/s", "Of plain"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--url", help="a running service")
    parser.add_argument("--seconds", type=int, default=1, help="for each route in each round (default: 1)")
    parser.add_argument("--rounds", type=int, default=5, help="of all routes in turn (default: 5)")
    parser.add_argument("--connections", type=int, default=32, help="default: 32; a GPU wants 128")
    parser.add_argument("--seed", type=int, default=1, help="orders the tiles (default: 1)")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        measure((options.url or stack.enter_context(tilebrot()).url).rstrip("/"), options)


if __name__ == "__main__":
    main()
