"""Skip tables: polynomials that carry a pixel's difference from a reference orbit across many steps at once.

A skip starts at a point Z of the orbit, where the pixel is at Z + d and its constant differs by dc. It takes the first
step exactly, since Z may be as small as d, and the rest by a polynomial f (see kernels/tables_series.h):

    v = (Z + d) ** power - Z ** power + drift * dc
    d' = gain * f(v * 2 ** scale, dc * 2 ** (scale + drift_exponent)) / 2 ** scale

With b = 2 ** bend * |v| and s = 2 ** shear * |dc|, the terms that f lacks are a relative error of about
b ** ORDER + 4 * s * b ** 2 + 4 * s ** 2. Neither figure depends on a view, so one table serves every tile and zoom
level near its orbit.

A skip cannot cross a point that is as near 0 as the pixel is to the orbit. So the orbit is cut into short leaves at
its smallest points, and neighbouring skips are joined at their largest points first. That leaves the near-returns to 0
as their ends: by a minibrot, one skip is a whole period.
"""

import numpy as np
from numpy.typing import NDArray

from tilebrot_gpu.deep.device import orbit_device
from tilebrot_gpu.deep.orbit import SKIP, Orbit, Work
from tilebrot_gpu.structs import Struct

LEAF_STEPS = 16  # the usual steps in the shortest skips of a long orbit; a skip costs about ten single steps
LONG = 2**14  # a shorter orbit can afford leaves of half that
MOST_LEAVES = 2**19  # a very long orbit has longer ones
STOPS = 32  # no skip spans more than this part of a capped orbit, so that pixels can be seen to cycle between them
TURN_STEPS = 2**18  # between yields

LEAF = Struct("tables.cl", "Leaf").dtype


def build_skips(orbit: Orbit) -> Work[NDArray[np.void]]:
    """The skips from point n are those from its `skips`, which this sets, up to point n + 1's."""
    device, steps = orbit_device(), orbit.bounded
    if steps < 1:
        orbit.points["skips"] = 0
        return np.empty(0, SKIP)
    length, count = _leaves_of(steps)
    table = np.empty(2 * count, SKIP)
    points, leaves, skips = buffers = [device.share(each) for each in (orbit.points, np.empty(count + 1, LEAF), table)]
    # A CPU's work-item is a thread, so it takes many leaves. A GPU starts with one each, and joins by stages.
    span, widening = (128, MOST_LEAVES) if device.on_cpu else (1, 8)
    device.launch("cut", -(-(count + 1) // span), points, leaves, count, steps, length, span)
    device.launch("plan", 1, leaves, count, steps // STOPS if orbit.capped else steps)
    turn = max(TURN_STEPS // length, 1)
    for first in range(0, count, turn):
        if first:
            device.finish()
            yield 1
        end = min(first + turn, count)
        device.launch("build", -(-(end - first) // span), *buffers, first, end, span, orbit.power)
    span = min(span, turn)
    while span < count:
        span *= widening
        device.launch("build", -(-count // span), *buffers, 0, count, span, orbit.power)
    device.finish(points, skips)
    orbit.points["skips"][steps:] = total = orbit.points[steps]["skips"]
    return table[:total]


def skip_bytes(steps: int) -> int:
    """The most that the skips of so many steps take up, with what building them needs."""
    leaves = min(max(steps // LEAF_STEPS, min(steps, LONG) * 2 // LEAF_STEPS), MOST_LEAVES) + 3
    return leaves * (2 * SKIP.itemsize + LEAF.itemsize)


def _leaves_of(steps: int) -> tuple[int, int]:
    """How many points there are to each cut, and how many leaves that makes."""
    length = max(LEAF_STEPS if steps >= LONG else LEAF_STEPS // 2, -(-steps // MOST_LEAVES))
    return length, -(-(steps - 1) // length) + 1
