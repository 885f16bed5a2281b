"""Times every feature through REST, small and ten times larger, each beside its floor.

    python -m benchmarks.features [--seed N]

The place is drawn by the seed, so that nothing is tuned to it. Times are the least of several tries.
"""

import argparse
import http.client
import io
import json
import random
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import Timings, least_seconds, print_table, tilebrot
from benchmarks.tile_walk import dive

SIDES = 512, 1616
LIMIT = 2000


class Client:
    """Reads answers into one buffer, so that its own cost is little more than the socket's."""

    def __init__(self, port: int, tries: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._buffer = memoryview(np.ones(2**29, np.uint8))
        self._tries = tries

    def least(self, action: Callable[[], object]) -> float:
        return least_seconds(action, self._tries)

    def time(self, target: str, body: bytes | None = None, content_type: str = "application/json") -> float:
        """Leaves the answer in `content`, and its time on the device in `kernel_seconds`."""

        def call() -> None:
            headers = {"content-type": content_type, "cache-control": "no-cache"}
            self._connection.request("POST" if body else "GET", target, body, headers)
            answer = self._connection.getresponse()
            self.content = self._buffer[: answer.readinto(self._buffer[: answer.length])]
            if answer.status != 200:
                raise SystemExit(f"{target}: {bytes(self.content).decode()}")
            self.kernel_seconds = float(answer.headers.get("x-kernel-ms", 0)) / 1000

        return self.least(call)

    def render(self, region: object, side: int, data_type: str | None = None, **fields: Any) -> float:
        descriptor = {"rows": side, "columns": side} | ({"dataType": data_type} if data_type else {})
        descriptor |= fields.pop("descriptor", {})
        request = {"region": region, "descriptor": descriptor, "maxIterations": LIMIT} | fields
        return self.time("/v1/render", json.dumps(request).encode())

    def loopback(self, size: int) -> float:
        """To move so many bytes over a bare TCP connection."""
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            socket.create_connection(listener.getsockname()) as out,
        ):
            into = listener.accept()[0]

            def move() -> None:
                sender = threading.Thread(target=out.sendall, args=[self._buffer[-size:]])
                sender.start()
                into.recv_into(self._buffer[:size], size, socket.MSG_WAITALL)
                sender.join()

            with into:
                return self.least(move)

    def pixels(self, region: object, side: int) -> np.ndarray:
        self.render(region, side, value="color", format="raw")
        return np.array(self.content).reshape(side, side, 4)[..., :3].copy()


def renders(client: Client, region: dict[str, float], side: int) -> Timings:
    def render(data_type: str | None = None, **fields: Any) -> float:
        return client.render(region, side, data_type, **fields)

    raw = render(format="raw")
    yield "`count`, raw", "its kernels and its bytes", raw, client.kernel_seconds + client.loopback(4 * side**2)
    for value, data_types in {
        "count": ("uint16", "int64", "float16", "float64"),
        "smooth": ("float16", "float32", "float64"),
        "distance": ("float16", "float32", "float64"),
        "color": ("rgba8",),
    }.items():
        for data_type in data_types:
            yield f"`{value}` in `{data_type}`", "raw `count`", render(data_type, value=value, format="raw"), raw
    yield "npy", "raw `count`", render(format="npy"), raw
    yield "Padded rows", "raw `count`", render(descriptor={"rowBytes": 4 * side + 256}), raw
    for mode in "constant", "replicate", "extend":
        yield f"Border, `{mode}`", "raw `count`", render(format="raw", border={"mode": mode, "size": 8}), raw
    step = region["span"] / 8
    corners = [(across - 3.5, down - 3.5) for across in range(8) for down in range(8)]
    parts = [{"re": region["re"] + x * step, "im": region["im"] + y * step, "span": step} for x, y in corners]
    yield "The same as a batch of 64", "raw `count`", client.render(parts, side // 8, format="raw"), raw
    yield (
        "Rotated and mirrored",
        "raw `count`",
        client.render(region | {"rotation": 30, "mirror": True}, side, format="raw"),
        raw,
    )

    stretched = region | {"stretch": 1.01, "stretchAngle": 30}  # slight, so that the picture costs the same
    yield "Stretched", "raw `count`", client.render(stretched, side, format="raw"), raw
    yield "`undecidedValue`", "raw `count`", render(format="raw", undecidedValue=0), raw
    yield "EXR", "raw `distance`", render(format="exr"), render(value="distance", format="raw")

    png = render()
    yield "PNG", "raw `count`", png, raw
    yield "TIFF", "PNG", render(format="tiff"), png
    picture = Image.fromarray(client.pixels(region, side))
    for name, options in ("jpeg", {"quality": 90, "subsampling": 0}), ("webp", {"quality": 90, "method": 1}):
        pillow = client.least(lambda: picture.save(io.BytesIO(), name, **options))  # noqa: B023
        yield name.upper(), "raw `count` and Pillow", render(format=name), raw + pillow
    for title, fields in {
        "`edges`": {"shading": "edges"},
        "`relief`": {"shading": "relief"},
        "A custom palette and period": {"palette": "102040,ffcc00,ffffff", "colorPeriod": 50},
        '`"fit"`': {"colorPeriod": "fit"},
        '`"equalize"`': {"colorCurve": "equalize"},
        '`"auto"`': {"maxIterations": "auto"},
    }.items():
        yield title, "PNG", render(**fields), png
    yield "`antialias` 2", "4 PNGs", render(antialias=2), 4 * png


def formulas(client: Client, side: int) -> Timings:
    """Each formula has a picture of its own, so the floor is the plain formula's time for as many iterations."""

    def seconds_and_iterations(re: float, im: float, span: float, **fields: Any) -> tuple[float, int]:
        seconds = client.render({"re": re, "im": im, "span": span}, side, format="raw", insideValue=0, **fields)
        return seconds, int(np.frombuffer(client.content, "<i4").sum())

    plain, plain_iterations = seconds_and_iterations(-0.7453, 0.1127, 0.003)
    for title, place, fields in (
        ("Julia set", (0, 0, 1.5), {"juliaRe": -0.8, "juliaIm": 0.156}),
        ("Power 3", (-0.2148, 0.8027, 0.01), {"power": 3}),
        ("Power 16", (0.7879, 0.0115, 0.002), {"power": 16}),
        ("Burning Ship", (-1.762, -0.028, 0.03), {"formula": "burning-ship"}),
        ("A hybrid of three steps", (-1.62, -0.02, 0.1), {"formula": "sqr, absx absy sqr, sqr absx"}),
    ):
        seconds, iterations = seconds_and_iterations(*place, **fields)
        yield title, "as many plain iterations", seconds, plain * max(iterations / plain_iterations, 1)


def tiles(client: Client, tile: tuple[int, int, int], region: object, side: int) -> Timings:
    target = "/v1/tiles/{}/{}/{}".format(*tile)
    for extension in "png", "raw":
        seconds = client.time(f"{target}.{extension}?maxIterations={LIMIT}&tileSize={side}")
        yield f"Tile, {extension}", "the same render", seconds, client.render(region, side, format=extension)
    fixed = client.render(region, side)
    yield 'Tile, `"auto"`', "PNG", client.time(f"{target}.png?tileSize={side}"), fixed


def uploads(client: Client, side: int) -> Timings:
    side *= 3
    matrix = np.random.default_rng(0).integers(2**31, size=(side, side), dtype=np.int32)
    for mode, numpy_mode in ("constant", "constant"), ("replicate", "edge"):
        floor = client.least(partial(np.pad, matrix[8:-8, 8:-8], 8, numpy_mode)) + 2 * client.loopback(matrix.nbytes)
        target = f"/v1/borders?rows={side}&columns={side}&dataType=int32&border=8&borderMode={mode}"
        seconds = client.time(target, matrix.tobytes(), "application/octet-stream")
        yield f"`/v1/borders`, `{mode}`, 3 times the side", "`numpy.pad` and the bytes both ways", seconds, floor


def largest(client: Client, region: object) -> Timings:
    png = client.render(region, 4096)
    yield "PNG, 4096 x 4096", "kernels, bytes", png, client.kernel_seconds + client.loopback(len(client.content))
    raw = client.render(region, 8192, format="raw")
    spare = np.ones(2**28, np.uint8)
    copy = client.least(lambda: np.copyto(spare, np.asarray(client.content)))
    yield "raw, 256 MiB", "kernels, one copy, bytes", raw, client.kernel_seconds + copy + client.loopback(2**28)
    matrices = spare.tobytes()
    target = "/v1/borders?rows=8192&columns=8192&dataType=int32&border=8&borderMode=replicate"
    seconds = client.time(target, matrices, "application/octet-stream")
    pad = client.least(lambda: np.pad(spare.view(np.int32).reshape(8192, -1)[8:-8, 8:-8], 8, "edge"))
    yield "`/v1/borders`, 256 MiB", "`numpy.pad` and the bytes both ways", seconds, pad + 2 * client.loopback(2**28)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=int(time.time()) % 10_000, help="of the place (default: a new one)")
    parser.add_argument("--tries", type=int, default=4, help="for each figure (default: 4)")
    options = parser.parse_args()
    screen = [tile for tile in dive(random.Random(options.seed)) if tile[0] == 16]
    z, x, y = tile = screen[len(screen) // 2]  # the one that the dive went into
    span = 4 / 2**z
    region = {"re": -2 + (x + 0.5) * span, "im": 2 - (y + 0.5) * span, "span": span}

    with tilebrot() as server:
        client = Client(server.port, options.tries)
        print(f"{server.client.get('/v1/devices').json()['devices'][0]['name']}, tile {z}/{x}/{y}\n")
        small, large = (
            [
                *renders(client, region, side),
                *formulas(client, side),
                *tiles(client, tile, region, side),
                *uploads(client, side),
            ]
            for side in SIDES
        )
        rows = [(*one[:2], *_figures(*one[2:]), *_figures(*other[2:])) for one, other in zip(small, large, strict=True)]
        sizes = (head for side in SIDES for head in (f"{side} x {side}, ms", "x floor"))
        print_table(("Feature", "Floor", *sizes), rows)
        print_table(
            ("Feature", "Floor", "ms", "x floor"), [(*row[:2], *_figures(*row[2:])) for row in largest(client, region)]
        )


def _figures(seconds: float, floor: float) -> tuple[str, str]:
    return f"{1000 * seconds:,.1f}", f"{seconds / floor:.1f}"


if __name__ == "__main__":
    main()
