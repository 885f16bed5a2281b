"""The tables that kernels/colors.h looks colours up in."""

import numpy as np

PALETTE_BITS = 10
PALETTE_COLORS = 2**PALETTE_BITS
LIGHT_LEVELS = 8192  # fine enough that every sRGB level comes back from linear light as it was


def palette_table(palette: bytes) -> bytes:
    """The cyclic palette, interpolated at the middle of each step, as opaque RGBA."""
    stops = np.frombuffer(palette, np.uint8).reshape(-1, 3)
    positions = (np.arange(PALETTE_COLORS) + 0.5) * len(stops) / PALETTE_COLORS
    table = np.full((PALETTE_COLORS, 4), 255, np.uint8)
    for channel in range(3):
        table[:, channel] = np.interp(positions, np.arange(len(stops)), stops[:, channel], period=len(stops)).round()
    return table.tobytes()


def gamma_table() -> bytes:
    """sRGB's transfer function, one way and the other."""
    levels = np.arange(256) / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    nearest = np.interp(np.linspace(0, 1, LIGHT_LEVELS), linear, np.arange(256)).round()
    return linear.astype("<f4").tobytes() + nearest.astype(np.uint8).tobytes()
