"""Times the slow encoders beside their libraries, and reading files alone and behind a long one.

    python -m benchmarks.files [--url URL]

With no URL it starts a service of its own. It needs the extra `exr`.
"""

import argparse
import contextlib
import io
import statistics
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import numpy as np
import OpenEXR
from PIL import Image

from benchmarks.harness import Timings, least_seconds, print_table, tilebrot

REGION = {"re": "-0.75", "im": "0.1", "span": "0.5"}
KFR = b"Re: -0.75\nIm: 0.1\nZoom: 1E100\nIterations: 9000\nColors: " + b"10,20,30," * 1024
DEEP_ENTRIES = b"Deep { reset center-mag=1e-19990/1e-19990/1e10000 }\n" * 1200


def encoders(client: httpx.Client, side: int) -> Timings:
    def render(**fields: Any) -> tuple[float, io.BytesIO]:
        body = {"region": REGION, "descriptor": {"rows": side, "columns": side}, "maxIterations": 200} | fields
        answer = client.post("/v1/render", json=body).raise_for_status()
        return answer.elapsed.total_seconds(), io.BytesIO(answer.content)

    raw, colors = render(value="color", format="npy")
    picture = Image.fromarray(np.load(colors)[..., :3])
    pillow = least_seconds(lambda: picture.save(io.BytesIO(), "webp", quality=90, method=1))
    yield f"WebP, {side} x {side}", "npy and Pillow", render(format="webp")[0], raw + pillow

    raw, _ = render(value="distance")
    exr, file = render(format="exr")
    read = OpenEXR.File(file, separate_channels=True)
    yield (
        f"EXR, {side} x {side}",
        "npy `distance` and OpenEXR",
        exr,
        raw + least_seconds(lambda: read.write(io.BytesIO())),
    )


def uploads(client: httpx.Client) -> Timings:
    def upload(file: bytes) -> float:
        return least_seconds(lambda: client.post("/v1/locations", content=file).raise_for_status())

    alone = statistics.median(upload(KFR) for _ in range(21))
    yield "A `.kfr` of 1,024 colours", "`/health`", alone, least_seconds(lambda: client.get("/health"), 9)
    with ThreadPoolExecutor(1) as thread:
        long, waits = thread.submit(upload, DEEP_ENTRIES), []
        while not long.done():
            waits.append(upload(KFR))
    yield "The same behind a `.par` of 1,200 deep entries, at worst", "the same alone", max(waits), alone


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--url", help="a running service")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        url = options.url or stack.enter_context(tilebrot()).url
        client = stack.enter_context(httpx.Client(base_url=url, timeout=120, trust_env=False))
        list(encoders(client, 64))  # compiles the kernels
        timings = [*encoders(client, 512), *encoders(client, 4096), *uploads(client)]
    rows = [(work, floor, f"{1000 * taken:,.1f}", f"{taken / least:.1f}") for work, floor, taken, least in timings]
    print_table(("Work", "Floor", "ms", "x floor"), rows)


if __name__ == "__main__":
    main()
