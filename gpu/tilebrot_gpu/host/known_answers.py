"""Small pictures that a device must get right before it is trusted with their kind, since drivers do miscompile.

The right answers are worked out here in plain wide arithmetic, so a new kernel needs only a row in SCENES.
"""

import asyncio
import math
import zlib
from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpc, mpq
from numpy.typing import NDArray

from tilebrot_gpu.formulas.evaluate import evaluate
from tilebrot_gpu.formulas.program import MANDELBROT, Program
from tilebrot_gpu.formulas.text import read_formula
from tilebrot_gpu.job import Coloring, Formula, RenderJob, Scanlines, Strides
from tilebrot_gpu.protocol.streams import Stream
from tilebrot_gpu.view import View

Draw = Callable[[RenderJob], Awaitable[list[bytes]]]

LIMIT = 1000
PIXELS = 24  # that are checked in a scene
ROUGH = 0.05  # a pixel whose value changes more than this within MOVE says nothing
# What the API promises: the smooth value of some point within this part of a pixel, to this accuracy.
MOVE, SMOOTH_ERROR = mpq(1, 100), 1e-4
DISTANCE_ERROR = 0.02  # of the distance, or of a pixel if that is more
NUDGE = mpq(1, 2**16)  # of a pixel, over which a slope is measured
SPARE_BITS = 64


class Scene(NamedTuple):
    """A strip about a point of the boundary. It is wide, since errors grow with the distance from the reference."""

    program: Program
    re: str
    im: str
    pixel: str
    value: Literal["smooth", "distance"] = "smooth"
    rows: int = 4
    columns: int = 16384

    def job(self) -> RenderJob:
        pixel = mpq(self.pixel)
        view = View(mpq(self.re), mpq(self.im), pixel, pixel)
        strides = Strides(8 * self.columns, 8 * self.columns * self.rows)
        inside = np.float64(math.inf if self.value == "smooth" else 0).tobytes()
        shape = self.rows, self.columns
        return RenderJob((view,), *shape, self.value, "float64", strides, LIMIT, inside, Formula(self.program))


_SHIP = read_formula("burning-ship", 2)
_BRANCH_POINT = "-0.10109636384562216102578544573862256546", "0.95628651080914150077109605772997743581"
_SHIP_SHORE = "-1.54368901269207636157085597180174798653", "0.00000000000000000000000000000000000000"
SCENES = {
    "shallow": Scene(MANDELBROT, "0", "1", "1e-9"),  # so fine that pairs of floats need both their halves
    "deep": Scene(MANDELBROT, *_BRANCH_POINT, "1e-30"),
    "shallow-folds": Scene(_SHIP, *_SHIP_SHORE, "1e-8"),
    "deep-folds": Scene(_SHIP, *_SHIP_SHORE, "1e-30"),
}
# Distances and lighting need kernels of their own, which follow derivatives too.
SCENES |= {f"{name}-distance": scene._replace(value="distance") for name, scene in SCENES.items()}
FIRST_CHECK = "shallow"


def check_for(job: RenderJob, deep: bool) -> str:
    kind = ("deep" if deep else "shallow") + ("" if job.formula.program.plain else "-folds")
    return f"{kind}-distance" if job.derivative else kind


async def fault_in(check: str, draw: Draw) -> str | None:
    """What is wrong with the pictures that `draw` gives, if anything."""
    job = SCENES[check].job()
    values = np.frombuffer(b"".join(await draw(job)), np.float64).reshape(job.rows, job.columns)
    wrong = await asyncio.to_thread(_wrong_pixel, job, values)
    return wrong or (await _fault_in_deflating(draw) if check == FIRST_CHECK else None)


def _wrong_pixel(job: RenderJob, values: NDArray[np.float64]) -> str | None:
    """It looks mostly at high values, where a small error shows most: slow escapes, or long distances."""
    (view,) = job.views
    ranks = np.geomspace(1, values.size, PIXELS).astype(int)
    for index in (0, values.size - 1, *np.argsort(values, axis=None)[-ranks]):
        row, column = divmod(int(index), job.columns)
        pixel, got = view.moved(column - mpq(job.columns - 1, 2), row - mpq(job.rows - 1, 2)), values[row, column]
        value_at = _distance_at if job.derivative else _smooth_at
        moves = (0, 0), (MOVE, 0), (-MOVE, 0), (0, MOVE), (0, -MOVE)
        exact, *nearby = (value_at(pixel.moved(x, y), job.formula) for x, y in moves)
        slack = max(abs(each - exact) for each in nearby)
        error = DISTANCE_ERROR * max(exact, 1) if job.derivative else SMOOTH_ERROR
        if slack < ROUGH and not abs(got - exact) <= error + 2 * slack:
            return f"a pixel's {job.value} value is {got:.5f}, not {exact:.5f}"
    return None


def _distance_at(pixel: View, formula: Formula) -> float:
    """The smooth value rises the more steeply, the nearer the set is."""
    here, right, below = (_smooth_at(pixel.moved(x, y), formula) for x, y in ((0, 0), (NUDGE, 0), (0, NUDGE)))
    return float(NUDGE) / (math.hypot(right - here, below - here) * math.log(formula.program.power) or math.nan)


def _smooth_at(centre: View, formula: Formula) -> float:
    steps, bound = formula.program.steps, formula.escape_radius**2
    with gmpy2.context(precision=centre.depth + SPARE_BITS):
        z = c = mpc(centre.re, centre.im)
        for count in range(LIMIT):
            if (norm := gmpy2.norm(z)) >= bound:
                return count + 1 - math.log(math.log(norm, bound), formula.program.power)
            z = evaluate(steps[(count + 1) % len(steps)], z) + c
    return math.inf


async def _fault_in_deflating(draw: Draw) -> str | None:
    """A PNG's stream must inflate to the rows of the same picture, plain."""
    rows, columns, black = 40, 100, bytes([0, 0, 0, 255])
    view, strides = View(mpq(-1, 2), mpq(0), mpq(1, 20), mpq(1, 20)), Strides(4 * columns, 4 * columns * rows)
    coloring = Coloring(bytes([255, 0, 0, 0, 255, 0, 0, 0, 255]))
    job = RenderJob((view,), rows, columns, "color", "rgba8", strides, LIMIT, black, coloring=coloring)
    (plain,), (band,) = await draw(job), await draw(job._replace(packing=Scanlines(4)))
    blocks, adler, length = Stream.in_band(memoryview(band))
    try:
        inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(blocks)
        pixels = np.frombuffer(inflated, np.uint8).reshape(rows, -1)[:, 1:].reshape(rows, columns, 4).copy()
    except (zlib.error, ValueError) as error:
        return f"a PNG's stream is broken: {error}"
    if (adler, length) != (zlib.adler32(inflated), len(inflated)):
        return "a PNG's stream has the wrong checksum"
    pixels[0] = pixels[0].cumsum(axis=0)  # the top row is filtered against its left, and the others against the above
    return None if pixels.cumsum(axis=0, dtype=np.uint8).tobytes() == plain else "a PNG has the wrong pixels"
