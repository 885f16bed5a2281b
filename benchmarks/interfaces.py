"""Times the same pictures through each interface, small and sixteen times larger, beside `/v1/render`.

    python -m benchmarks.interfaces [--url URL]

Orbits and kernels are made beforehand. Times are the least of three tries, and the command's include starting Python.
"""

import argparse
import contextlib
import itertools
import json
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from gmpy2 import mpq

from benchmarks.harness import least_seconds, print_table, tilebrot
from benchmarks.offline import run_command
from tilebrot import Client
from tilebrot_service.schemas.numbers import format_exact

TILE, SIDES, TRIES = 512, (512, 2048), 3
STRETCH = mpq(5, 4)
AFRESH = {"cache-control": "no-cache"}
# A point, the level of the tile that holds it, and the fields. All are stretched.
SCENES: dict[str, tuple[str, str, int, dict[str, Any]]] = {
    "Mandelbrot, equalised relief": ("-0.7453", "0.1127", 10, {"colorCurve": "equalize", "shading": "relief"}),
    "Mandelbrot, 1e-27": ("-0.7746724469356738074133686169337", "0.1374292923409168901429999101185", 90, {}),
    "Burning Ship": ("-1.86007978415", "-0.00679424541", 18, {"formula": "burning-ship"}),
    "Burning Ship, 1e-20": (
        "0.88133905915226946629985117",
        "-1.5031172309552960891448976",
        68,
        {"formula": "burning-ship"},
    ),
    "A hybrid": ("-1.573912594581", "-0.019436003365", 18, {"formula": "burning-ship,mandelbrot"}),
}


def tile_and_region(re: str, im: str, z: int) -> tuple[str, dict[str, Any]]:
    """The path of the tile that holds the point, and the same picture as a region."""
    span = mpq(4, 2**z)
    x, y = int((mpq(re) / STRETCH + 2) / span), int((2 - mpq(im) * STRETCH) / span)
    u, v = (x + mpq(1, 2)) * span - 2, 2 - (y + mpq(1, 2)) * span
    numbers = {"re": u * STRETCH, "im": v / STRETCH, "span": span, "stretch": STRETCH}
    return f"/v1/tiles/{z}/{x}/{y}.png", {name: format_exact(number) for name, number in numbers.items()}


def ways(http: httpx.Client, python: Client, file: Path, scene: str, side: int) -> dict[str, Callable[[], object]]:
    """To one picture. Tiles and pyramids are given the limit and the colours that the render has found."""
    re, im, z, fields = SCENES[scene]
    path, region = tile_and_region(re, im, z)
    request = {"region": region, "descriptor": {"rows": side, "columns": side}, **fields}
    found = http.post("/v1/render", json=request).raise_for_status().headers
    settled = fields | {"maxIterations": found["x-max-iterations"]}
    settled |= {"colorCurve": found["x-color-curve"]} if "colorCurve" in fields else {}
    query = settled | {"tileSize": side, "basis": f"{float(STRETCH)},0,0,{float(1 / STRETCH)}"}
    pyramid = http.post("/v1/pyramids", json=settled | {"region": region, "tileSize": TILE}).raise_for_status().json()
    level, across = (side // TILE).bit_length() - 1, range(side // TILE)
    links = [pyramid["xyz"].format(z=level, x=x, y=y) for x, y in itertools.product(across, across)]

    def whole_level() -> None:
        with ThreadPoolExecutor(len(links)) as threads:
            list(threads.map(lambda link: http.get(link, headers=AFRESH).raise_for_status(), links))

    return {
        "REST": lambda: http.post("/v1/render", json=request).raise_for_status(),
        "Tile": lambda: http.get(path, params=query, headers=AFRESH).raise_for_status(),
        "Pyramid": whole_level,
        "Python": partial(python.render, request, progress=False),
        "Command": partial(
            run_command, "render", json.dumps(request), "--url", http.base_url, "--overwrite", "-o", file
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--url", help="a running service")
    options = parser.parse_args()
    rows = []
    with contextlib.ExitStack() as stack:
        url = options.url or stack.enter_context(tilebrot()).url
        http = stack.enter_context(httpx.Client(base_url=url, timeout=300, trust_env=False))
        python, folder = stack.enter_context(Client(url)), stack.enter_context(tempfile.TemporaryDirectory())
        for scene, side in itertools.product(SCENES, SIDES):
            actions = ways(http, python, Path(folder, "picture.png"), scene, side)
            rows.append((scene, side, *(f"{1000 * least_seconds(each, TRIES):,.1f}" for each in actions.values())))
    print_table(("Picture, ms", "Side", *actions), rows)


if __name__ == "__main__":
    main()
