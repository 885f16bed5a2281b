"""Small pictures that a device must get right before it is trusted with their kind, since drivers do miscompile.

The right answers are worked out here in plain wide arithmetic, so a new kernel needs only a row in SCENES.
"""

import asyncio
import math
import zlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpc, mpq
from numpy.typing import NDArray

from tilebrot_gpu.formulas.evaluate import evaluate
from tilebrot_gpu.formulas.program import MANDELBROT, Program
from tilebrot_gpu.formulas.text import read_formula
from tilebrot_gpu.job import Coloring, Formula, RenderJob, Scanlines, Strides
from tilebrot_gpu.protocol.streams import ZLIB_HEAD, Stream, zlib_tail
from tilebrot_gpu.view import View

Draw = Callable[[RenderJob], Awaitable[list[bytes]]]

LIMIT = 1000
PIXELS = 24  # that are checked in a scene
ROUGH = 0.05  # a pixel whose value changes more than this within MOVE says nothing
# What the API promises: the smooth value of some point within this part of a pixel, to this accuracy.
MOVE, SMOOTH_ERROR = mpq(1, 100), 1e-4
SPARE_BITS = 64
DEEPER = mpq(1, 2**20)  # by so much that a view needs a new orbit


class Scene(NamedTuple):
    """A strip about a point of the boundary. It is wide, since errors grow with the distance from the reference."""

    program: Program
    re: str
    im: str
    pixel: str
    rows: int = 4
    columns: int = 16384

    def job(self, deeper: bool) -> RenderJob:
        pixel = mpq(self.pixel) * (DEEPER if deeper else 1)
        view = View(mpq(self.re), mpq(self.im), pixel, pixel)
        strides, inside = Strides(8 * self.columns, 8 * self.columns * self.rows), np.float64(math.inf).tobytes()
        shape = self.rows, self.columns
        return RenderJob((view,), *shape, "smooth", "float64", strides, LIMIT, inside, Formula(self.program))


_SHIP = read_formula("burning-ship", 2)
_BRANCH_POINT = "-0.10109636384562216102578544573862256546", "0.95628651080914150077109605772997743581"
SCENES = {
    "shallow": Scene(MANDELBROT, "0", "1", "1e-9"),  # so fine that pairs of floats need both their halves
    "deep": Scene(MANDELBROT, *_BRANCH_POINT, "1e-30"),
    "shallow-folds": Scene(_SHIP, "0", "-1", "1e-8"),
    "deep-folds": Scene(_SHIP, "0", "-1", "1e-45"),
}
FIRST_CHECK = "shallow"


def check_for(program: Program, deep: bool) -> str:
    return ("deep" if deep else "shallow") + ("" if program.plain else "-folds")


async def fault_in(check: str, draw: Draw, deeper: bool = False) -> str | None:
    """What is wrong with the pictures that `draw` gives, if anything."""
    job = SCENES[check].job(deeper)
    smooth = np.frombuffer(b"".join(await draw(job)), np.float64).reshape(job.rows, job.columns)
    wrong = await asyncio.to_thread(_wrong_pixel, job, smooth)
    return wrong or (await _fault_in_deflating(draw) if check == FIRST_CHECK else None)


def _wrong_pixel(job: RenderJob, smooth: NDArray[np.float64]) -> str | None:
    """Most of the pixels that it looks at are near the boundary, where a small error shows most."""
    (view,) = job.views
    ranks = np.geomspace(1, smooth.size, PIXELS).astype(int)
    for index in (0, smooth.size - 1, *np.argsort(smooth, axis=None)[-ranks]):
        row, column = divmod(int(index), job.columns)
        right, down = column - mpq(job.columns - 1, 2), row - mpq(job.rows - 1, 2)
        moves = (0, 0), (MOVE, 0), (-MOVE, 0), (0, MOVE), (0, -MOVE)
        exact, *nearby = (_smooth_at(view.moved(right + x, down + y), job.formula) for x, y in moves)
        got, slack = float(smooth[row, column]), max(abs(each - exact) for each in nearby)
        if slack < ROUGH and not abs(got - exact) <= SMOOTH_ERROR + 2 * slack:
            return f"a pixel's smooth value is {got:.5f}, not {exact:.5f}"
    return None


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
        inflated = zlib.decompress(b"".join([ZLIB_HEAD, blocks, zlib_tail([(adler, length)])]))
        pixels = np.frombuffer(inflated, np.uint8).reshape(rows, -1)[:, 1:].reshape(rows, columns, 4).copy()
    except (zlib.error, ValueError) as error:
        return f"a PNG's stream is broken: {error}"
    pixels[0] = pixels[0].cumsum(axis=0)  # the top row is filtered against its left, and the others against the above
    return None if pixels.cumsum(axis=0, dtype=np.uint8).tobytes() == plain else "a PNG has the wrong pixels"
