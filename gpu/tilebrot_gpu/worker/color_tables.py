"""The tables that kernels/colors.h looks colours up in."""

from itertools import pairwise

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from tilebrot_gpu.job import MAX_CURVE_VALUES, Curve
from tilebrot_gpu.protocol.piece_structs import Ramp
from tilebrot_gpu.structs import Struct

PALETTE_COLORS = 1024
RAMPS = MAX_CURVE_VALUES + 1
RAMP_STARTS = 2 ** RAMPS.bit_length()  # for a search by halves
FRACTION_BITS = 24
BEYOND_ANY_SMOOTH = 2**62
LIGHT_LEVELS = 8192  # fine enough that every sRGB level comes back from linear light as it was

MACROS = {
    "PALETTE_COLORS": PALETTE_COLORS,
    "RAMPS": RAMPS,
    "RAMP_STARTS": RAMP_STARTS,
    "FRACTION_BITS": FRACTION_BITS,
    "LIGHT_LEVELS": LIGHT_LEVELS,
}
PALETTE = Struct("colors.h", "Palette", **MACROS)


def palette_table(palette: bytes, curve: Curve) -> bytes:
    table = np.zeros((), PALETTE.dtype)
    table["colors"] = _colors(palette)
    if curve:
        ramps = _ramps(curve)
        for name, column in zip(
            ("frequencies", "cycles_an_iteration", "phases"), zip(*ramps, strict=True), strict=True
        ):
            table[name][: len(ramps)] = np.array(column, table[name].dtype)
        starts = np.ceil(np.ldexp(curve, FRACTION_BITS))
        table["starts"] = BEYOND_ANY_SMOOTH
        table["starts"][1 : len(ramps)] = starts.clip(-BEYOND_ANY_SMOOTH, BEYOND_ANY_SMOOTH)
    return table.tobytes()


def _ramps(curve: Curve) -> list[Ramp]:
    """One between each two values, and one at the mean slope beyond either end."""
    step, mean_slope = mpq(1, len(curve) - 1), 1 / (mpq(curve[-1]) - mpq(curve[0]))
    between = [
        Ramp.through(low, index * step, step / (mpq(high) - mpq(low)))
        for index, (low, high) in enumerate(pairwise(curve))
    ]
    return [Ramp.through(curve[0], 0, mean_slope), *between, Ramp.through(curve[-1], 1, mean_slope)]


def _colors(palette: bytes) -> NDArray[np.uint32]:
    """The cyclic palette, interpolated at the middle of each step, as opaque RGBA."""
    stops = np.frombuffer(palette, np.uint8).reshape(-1, 3)
    positions = (np.arange(PALETTE_COLORS) + 0.5) * len(stops) / PALETTE_COLORS
    table = np.full((PALETTE_COLORS, 4), 255, np.uint8)
    for channel in range(3):
        table[:, channel] = np.interp(positions, np.arange(len(stops)), stops[:, channel], period=len(stops)).round()
    return table.view("<u4").ravel()


def gamma_table() -> bytes:
    """sRGB's transfer function, one way and the other."""
    levels = np.arange(256) / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    nearest = np.interp(np.linspace(0, 1, LIGHT_LEVELS), linear, np.arange(256)).round()
    return linear.astype("<f4").tobytes() + nearest.astype(np.uint8).tobytes()
