"""What the soak asks for, and how each answer is checked."""

import io
import itertools
import json
import random
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
from gmpy2 import mpq
from PIL import Image

from tests.deploy import work
from tests.support.folds import Fractal
from tests.support.oracles import Grid
from tests.support.server import Server
from tilebrot_service.schemas.numbers import format_exact

CHECKED_PIXELS = 4
MOVES = (0, 0.01), (0, -0.01), (0.01, 0), (-0.01, 0)  # in pixels
ASTRAY = 1 / 8  # of an orbit's last value
# A deep picture may come from another reference orbit, which can move a few pixels' colours.
LEVELS_OFF, SHARE_OFF = 2, 1 / 200
# Each formula as it is sent, and in the words that the oracle reads.
FORMULAS = {
    "burning-ship": "absx absy sqr",
    "tricorn": "negy sqr",
    "mandelbrot,absy sqr rot{20}": "sqr,absy sqr rot{20}",
}
FORMULA_LIMIT = 1200
DEEPEST_FORMULA = 60  # decimal places
COLORINGS = ["", "&colorPeriod=40", "&palette=ff0000,00ff00,0000ff", "&colorCurve=0,100,2000&colorOffset=0.3"]
WHOLE = {"descriptor": {"rows": 200, "columns": 300}}
WINDOW = WHOLE | {"window": {"top": 70, "left": 40, "rows": 90, "columns": 260}}
FILES: list[dict[str, Any]] = [
    WHOLE | {"format": "tiff", "dpi": 300},
    WINDOW | {"format": "tiff", "colorCurve": "equalize"},
    WINDOW | {"format": "exr"},
    WINDOW | {"format": "png", "colorPeriod": "fit", "undecidedValue": "ff000080"},
]


class Ask(NamedTuple):
    path: str
    is_right: Callable[[bytes], bool]
    afresh: bool = False
    body: bytes = b""  # if there is one, it is posted


class Mix:
    """Pictures must match the idle service's, shallow ones byte for byte. Counts are held against exact integers."""

    def __init__(self, server: Server) -> None:
        self._server, self._random = server, random.Random(1)
        self._fractals = {text: Fractal(words) for text, words in FORMULAS.items()}
        self._points = {text: each.repelling_point(4 * DEEPEST_FORMULA) for text, each in self._fractals.items()}
        self._pictures = [self._as_when_idle(path) for path in self._picture_paths()]
        self._files = [self._as_when_idle("/v1/render", request) for request in self._shallow_files()]
        self._files += [self._as_when_idle("/v1/render", request, deep=True) for request in self._deep_files()]
        costly = itertools.product(self._costly_paths(), COLORINGS)
        self._colored = [self._as_when_idle(path + colors, deep=True) for path, colors in costly]
        for text, places in itertools.product(FORMULAS, (1, DEEPEST_FORMULA)):  # compiles the kernels
            server.array(self._region(text, places), 1, 1, formula=text, maxIterations=FORMULA_LIMIT)
        self._shares = {self._picture: 5, self._file: 3, self._recolored: 3, self._tile_counts: 5, self._counts: 4}

    def next(self) -> Ask:
        [make] = self._random.choices(list(self._shares), list(self._shares.values()))
        return make()

    def _as_when_idle(self, path: str, request: dict[str, Any] | None = None, deep: bool = False) -> Ask:
        body = json.dumps(request).encode() if request else b""
        headers = {"cache-control": "no-cache"}
        answer = self._server.client.request("POST" if body else "GET", path, content=body, headers=headers)
        if not answer.is_success:
            raise SystemExit(f"{path} {body.decode()} got {answer.text}")
        return Ask(path, partial(_looks_like, answer.content) if deep else answer.content.__eq__, body=body)

    def _shallow_tile(self) -> tuple[int, int, int]:
        """One near the main cardioid's edge, so that it has some detail."""
        z = self._random.randint(3, 12)
        turn = np.exp(2j * np.pi * self._random.random())
        point = turn / 2 - turn**2 / 4
        return z, int((point.real + 2) / 4 * 2**z), int((2 - point.imag) / 4 * 2**z)

    def _region(self, formula: str, places: int) -> dict[str, Any]:
        """A turned and stretched view of the formula's detail, `10 ** -places` high."""
        unit = mpq(1, 10 ** (places + 3))
        re, im = (
            format_exact((part // unit + self._random.randint(-300, 300)) * unit) for part in self._points[formula]
        )
        angles = {"rotation": self._random.randrange(360), "stretchAngle": self._random.randrange(180)}
        return {"re": re, "im": im, "span": f"1e-{places}", "stretch": self._random.choice([1, 1.5, 12]), **angles}

    def _picture_paths(self) -> list[str]:
        sizes = ([64] * 8 + [256] * 24 + [512] * 3) * 4 + [1100]  # the last is not light
        kinds = itertools.cycle(["png?", "png?", "jpg?", "png?shading=relief&", "raw?value=smooth&", "webp?"])
        paths = [f"{_tile(self._shallow_tile())}.{next(kinds)}tileSize={size}&maxIterations=5000" for size in sizes]
        queries = [urlencode({"formula": text, "basis": "1,0.3,0,0.8"}) for text in FORMULAS]
        return paths + [f"{_tile((2, 1, y))}.png?{query}" for query in queries for y in (1, 2)]

    def _costly_paths(self) -> list[str]:
        """Tiles whose outcomes are worth keeping, with no light for `lightAngle` to turn."""
        return [f"{_tile(work.tile_near_i(z))}.png?tileSize=128&maxIterations=5000" for z in range(40, 1000, 120)]

    def _ship(self, places: int) -> dict[str, Any]:
        return {"region": self._region("burning-ship", places), "formula": "burning-ship", "maxIterations": 600}

    def _deep_files(self) -> list[dict[str, Any]]:
        return [self._ship(30) | kind for kind in FILES if kind["format"] != "exr"]  # which Pillow cannot read

    def _shallow_files(self) -> list[dict[str, Any]]:
        requests = [
            place | kind for kind in FILES for place in (self._ship(2), {"region": work.BUSY | {"span": "1e-3"}})
        ]
        constants = {part: [self._random.uniform(-1, 1) for _ in range(100)] for part in ("juliaRe", "juliaIm")}
        square = {"region": {"re": 0, "im": 0, "span": 3}, "descriptor": {"rows": 24, "columns": 24}}
        return [*requests, square | constants | {"format": "npy", "maxIterations": 10_000}]

    def _picture(self) -> Ask:
        return self._random.choice(self._pictures)._replace(afresh=self._random.random() < 0.95)

    def _file(self) -> Ask:
        return self._random.choice(self._files)

    def _recolored(self) -> Ask:
        """A new angle of a light that is off changes no pixel, but the cache of tiles does not know that."""
        ask = self._random.choice(self._colored)
        return ask._replace(path=f"{ask.path}&lightAngle={self._random.uniform(0, 360)}")

    def _tile_counts(self) -> Ask:
        choose = self._random
        if choose.random() < 0.6:
            tile = self._shallow_tile()
        else:
            tile = work.tile_near_i(choose.randint(34, 1100), choose.randint(-2, 1), choose.randint(-2, 1))
        size = choose.choice([choose.randint(1, 300), 256, 256, 512])
        pixels = [(choose.randrange(size), choose.randrange(size)) for _ in range(CHECKED_PIXELS)]

        def is_right(body: bytes) -> bool:
            counts = np.load(io.BytesIO(body))
            return counts.shape == (size, size) and not work.wrong_pixels(counts, tile, pixels)

        return Ask(work.counts_path(tile, size), is_right)

    def _counts(self) -> Ask:
        """A window of a formula's picture, shallow or deep."""
        choose, side = self._random, 400
        formula, places = choose.choice(list(FORMULAS)), choose.randint(0, choose.choice([8, DEEPEST_FORMULA]))
        region, (top, left, rows, columns) = self._region(formula, places), choose.choices(range(1, side // 2), k=4)
        pixels = [(choose.randrange(rows), choose.randrange(columns)) for _ in range(CHECKED_PIXELS)]
        request = {
            "region": region,
            "descriptor": {"rows": side, "columns": side},
            "window": {"top": top, "left": left, "rows": rows, "columns": columns},
            "formula": formula,
            "maxIterations": FORMULA_LIMIT,
            "format": "npy",
        }

        def may_be(count: int, row: int, column: int) -> bool:
            """It is true, or a move of 1/100 pixel changes the true count or, as in chaos, where the orbit ends."""
            grid, fractal, bits = Grid.of(region, side, side), self._fractals[formula], 4 * places + 160
            centre = grid.point(top + row, left + column)
            if count == (truth := fractal.escape(centre, FORMULA_LIMIT, bits)[0]):
                return True
            end = fractal.value_after(centre, truth, bits)
            return any(
                fractal.escape(point, FORMULA_LIMIT, bits)[0] != truth
                or max(abs(fractal.value_after(point, truth, bits) - end)) > max(abs(end)) * ASTRAY
                for point in (grid.point(top + row + mpq(down), left + column + mpq(right)) for down, right in MOVES)
            )

        def is_right(body: bytes) -> bool:
            counts = np.load(io.BytesIO(body))
            return counts.shape == (rows, columns) and all(may_be(counts[pixel], *pixel) for pixel in pixels)

        return Ask("/v1/render", is_right, body=json.dumps(request).encode())


def _looks_like(expected: bytes, picture: bytes) -> bool:
    if picture == expected:
        return True
    first, second = (np.asarray(Image.open(io.BytesIO(each)), int) for each in (expected, picture))
    return first.shape == second.shape and bool(np.mean(abs(first - second) > LEVELS_OFF) < SHARE_OFF)


def _tile(address: tuple[int, int, int]) -> str:
    return "/v1/tiles/{}/{}/{}".format(*address)
