"""Times deep views: cold, with no orbit kept, and warm, with the orbit kept but no pixels.

    python -m benchmarks.deep [--url URL] [--size 1920x1080] [--value smooth] [--json] [PLACE ...]

The places are in deep.toml. With no URL it starts a service whose cache folder is empty. With one, a first render is
cold only if that service has no orbit for the place. Kernels are compiled beforehand, at other places.
"""

import argparse
import contextlib
import json
import re
import statistics
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks.harness import print_table, tilebrot

PLACES: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
PEERS = {"gpu": ("FractalShark", "1920x1080"), "cpu": ("Imagina", "640x360")}
ELSEWHERE = {"re": "0.7", "im": "0.7", "span": "1e-30"}


class Timing(NamedTuple):
    total_ms: float  # as the client sees it
    orbit_ms: float
    kernel_ms: float
    limit: int


def render(client: httpx.Client, request: dict[str, Any]) -> Timing:
    start = time.perf_counter()
    with client.stream("POST", "/v1/render", json=request) as response:
        if response.is_error:
            raise SystemExit(response.read().decode())
        for _ in response.iter_raw():
            pass
    headers = response.headers
    orbit = re.findall(r"orbit;dur=([\d.]+)", headers["server-timing"])[0]
    total = 1e3 * (time.perf_counter() - start)
    return Timing(total, float(orbit), float(headers["x-kernel-ms"]), int(headers["x-max-iterations"]))


def measure(client: httpx.Client, name: str, size: str, value: str, repeats: int) -> dict[str, Any]:
    columns, rows = map(int, size.split("x"))
    fields = {field: setting for field, setting in PLACES[name].items() if field != "peers"}
    request = fields | {"descriptor": {"rows": rows, "columns": columns}, "value": value, "format": "raw"}
    render(client, request | {"region": ELSEWHERE})
    cold = render(client, request)
    warm = [render(client, request) for _ in range(repeats)]
    return {
        "place": name,
        "limit": cold.limit,
        "coldMs": cold.total_ms,
        "orbitMs": cold.orbit_ms,
        "warmMs": statistics.median(each.total_ms for each in warm),
        "kernelMs": statistics.median(each.kernel_ms for each in warm),
    }


def print_results(results: list[dict[str, Any]], kind: str, size: str) -> None:
    peer, peer_size = PEERS[kind]
    rows, speedups = [], []
    for result in results:
        times = (f"{result[key]:,.1f}" for key in ("coldMs", "orbitMs", "warmMs", "kernelMs"))
        theirs = PLACES[result["place"]].get("peers", {}).get(kind) if size == peer_size else None
        if theirs:
            speedups.append(1e3 * theirs[0] / result["kernelMs"])
        beside = (f"{1e3 * sum(theirs):,.0f}", f"{1e3 * theirs[0]:,.0f}") if theirs else ("", "")
        rows.append((result["place"], f"{result['limit']:,}", *times, *beside))
    heads = "Limit", "Cold, ms", "of it orbit", "Warm, ms", "of it device", f"{peer} cold", f"{peer} pixels"
    print_table((size, *heads), rows)
    if speedups:
        mean = statistics.geometric_mean(speedups)
        print(f"Device time is {mean:.1f} times as fast as {peer}'s recorded times, as a geometric mean.\n")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("places", nargs="*", metavar="PLACE", help=f"all by default: {', '.join(PLACES)}")
    parser.add_argument("--url")
    parser.add_argument("--size", help="columns x rows; by default, what the peer was timed at on this kind of device")
    parser.add_argument("--value", default="count", choices=("count", "smooth", "distance", "color"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    if unknown := set(options.places) - set(PLACES):
        parser.error(f"no such place: {', '.join(sorted(unknown))}")

    with contextlib.ExitStack() as stack:
        url = options.url
        if not url:
            url = stack.enter_context(
                tilebrot(processes=1, cache_dir=stack.enter_context(tempfile.TemporaryDirectory()))
            ).url
        client = stack.enter_context(httpx.Client(base_url=url, timeout=600, trust_env=False))
        listing = client.get("/v1/devices").raise_for_status().json()
        device = next(device for device in listing["devices"] if device["key"] == listing["best"])
        kind = "cpu" if device["type"] == "cpu" else "gpu"
        size = options.size or PEERS[kind][1]
        results = [measure(client, name, size, options.value, options.repeats) for name in options.places or PLACES]
    if options.json:
        print(json.dumps({"device": device["name"], "size": size, "value": options.value, "places": results}, indent=2))
    else:
        print(f"{device['name']}, {options.value}\n")
        print_results(results, kind, size)


if __name__ == "__main__":
    main()
