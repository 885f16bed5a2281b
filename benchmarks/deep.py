"""Times deep views: cold, with no orbit kept, and warm, with the orbit kept but no pixels.

    python -m benchmarks.deep [--url URL] [--release FOLDER] [--size 1920x1080] [--value smooth] [--json] [PLACE ...]

The places are in deep.toml. It starts a service, and empties its folder of orbits before each cold render. With a URL
there is one cold render, which is cold only if that service has no orbit for the place. Kernels are compiled
beforehand, at other places. All times are medians.
"""

import argparse
import contextlib
import json
import re
import statistics
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks import harness
from benchmarks.harness import print_table, tilebrot
from tilebrot_service.settings import load_settings

PLACES: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
PEERS_SIZES = {"gpu": "1920x1080", "cpu": "640x360"}
ELSEWHERE = {"re": "0.7", "im": "0.7", "span": "1e-30"}
SLOW_MS = 1000  # a cold render that takes longer is not repeated
PHASES = {"coldMs": "Cold", "orbitMs": "Orbit and tables", "kernelMs": "Pixels"}


class Service(NamedTuple):
    client: httpx.Client
    cache_dir: Path | None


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


def measure(service: Service, name: str, size: str, value: str, repeats: int) -> dict[str, Any]:
    columns, rows = map(int, size.split("x"))
    fields = {field: setting for field, setting in PLACES[name].items() if field != "peers"}
    request = fields | {"descriptor": {"rows": rows, "columns": columns}, "value": value, "format": "raw"}
    render(service.client, request | {"region": ELSEWHERE})
    cold: list[Timing] = []
    while not cold or (service.cache_dir and len(cold) < repeats and cold[0].total_ms < SLOW_MS):
        for file in service.cache_dir.glob("orbits/[!.]*") if service.cache_dir else ():
            file.unlink()
        cold.append(render(service.client, request))
    warm = [render(service.client, request) for _ in range(repeats)]
    pngs = [render(service.client, request | {"value": "color", "format": "png"}) for _ in range(repeats)]
    return {
        "limit": cold[0].limit,
        "coldMs": statistics.median(each.total_ms for each in cold),
        "orbitMs": statistics.median(each.orbit_ms for each in cold),
        "warmMs": statistics.median(each.total_ms for each in warm),
        "kernelMs": statistics.median(each.kernel_ms for each in warm),
        "pngExtraMs": statistics.median(each.total_ms - each.kernel_ms for each in pngs),
    }


def peers_times(name: str, kind: str, size: str) -> dict[str, float]:
    seconds = PLACES[name].get("peers", {}).get(kind) if size == PEERS_SIZES[kind] else None
    phases = ("kernelMs", "orbitMs") if "formula" not in PLACES[name] else ("coldMs",)
    return {phase: 1e3 * each for phase, each in zip(phases, seconds, strict=True)} if seconds else {}


def print_results(results: list[dict[str, Any]], size: str) -> None:
    def others(phase: str) -> list[str]:
        return [other for other in ("peer", "release") if any(phase in result[other] for result in results)]

    rows = []
    for result in results:
        times = [result["warmMs"], result["pngExtraMs"]]
        times += [side.get(phase) for phase in PHASES for side in (result, *map(result.get, others(phase)))]
        rows.append((result["place"], f"{result['limit']:,}", *("" if ms is None else f"{ms:,.1f}" for ms in times)))
    heads = [head for phase, title in PHASES.items() for head in (title, *(f"the {who}'s" for who in others(phase)))]
    print_table((f"{size}, ms", "Limit", "Warm", "A PNG, less its kernels", *heads), rows)
    for phase, title in PHASES.items():
        for other in others(phase):
            ratios = [each[other][phase] / each[phase] for each in results if phase in each[other] and each[phase]]
            mean = statistics.geometric_mean(ratios)
            print(f"{title}: {mean:.1f} times as fast as the {other}'s, as a geometric mean of {len(ratios)} places.")


@contextlib.contextmanager
def service_at(url: str | None, release: Path | None = None) -> Iterator[Service]:
    """With no URL it starts one: from that checkout of a release, or else from this one."""
    cache_dir = None if url else load_settings().cache_dir / ("benchmark-release" if release else "benchmark")
    with contextlib.ExitStack() as stack:
        if release:
            url = stack.enter_context(harness.release(release, processes=1, cache_dir=cache_dir))
        url = url or stack.enter_context(tilebrot(processes=1, cache_dir=cache_dir)).url
        yield Service(stack.enter_context(httpx.Client(base_url=url, timeout=600, trust_env=False)), cache_dir)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("places", nargs="*", metavar="PLACE", help=f"all by default: {', '.join(PLACES)}")
    parser.add_argument("--url")
    parser.add_argument("--release", type=Path, metavar="FOLDER", help="a checkout of version 0.1, to time beside it")
    parser.add_argument("--size", help="columns x rows; by default, what the peer was timed at on this kind of device")
    parser.add_argument("--value", default="count", choices=("count", "smooth", "distance", "color"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    if unknown := set(options.places) - set(PLACES):
        parser.error(f"no such place: {', '.join(sorted(unknown))}")

    with contextlib.ExitStack() as stack:
        service = stack.enter_context(service_at(options.url))
        release = options.release and stack.enter_context(service_at(None, options.release))
        listing = service.client.get("/v1/devices").raise_for_status().json()
        device = next(device for device in listing["devices"] if device["key"] == listing["best"])
        kind = "cpu" if device["type"] == "cpu" else "gpu"
        size = options.size or PEERS_SIZES[kind]
        results = [
            {
                "place": name,
                **measure(service, name, size, options.value, options.repeats),
                "peer": peers_times(name, kind, size),
                "release": measure(release, name, size, options.value, options.repeats)
                if release and "formula" not in PLACES[name]
                else {},
            }
            for name in options.places or PLACES
        ]
    if options.json:
        print(json.dumps({"device": device["name"], "size": size, "value": options.value, "places": results}, indent=2))
    else:
        print(f"{device['name']}, {options.value}\n")
        print_results(results, size)


if __name__ == "__main__":
    main()
