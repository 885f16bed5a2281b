"""Colour and shading as the manual describes them, in NumPy's doubles and with no tables."""

import numpy as np


def default_cycles(smooth):
    smooth = np.maximum(smooth, 0)
    part = smooth / 64 % 1
    return 0.1 * np.sqrt(smooth) + np.where(smooth < 64, 0, np.minimum(0.22 * part, 0.66 * (1 - part)))


def curve_cycles(smooth, curve):
    within = np.clip(smooth, curve[0], curve[-1])
    return np.interp(within, curve, np.linspace(0, 1, len(curve))) + (smooth - within) / (curve[-1] - curve[0])


def palette_colors(palette, cycles):
    """Levels from 0 to 255, not rounded. `palette` is hexadecimal colours with commas between."""
    stops = np.array([list(bytes.fromhex(color)) for color in palette.split(",")], float)
    place = cycles % 1 * len(stops)
    before, part = place.astype(int) % len(stops), (place % 1)[..., None]
    return stops[before] * (1 - part) + stops[(before + 1) % len(stops)] * part


def to_light(levels):
    value = np.asarray(levels) / 255
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def to_levels(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def averaged(light, side):
    rows, columns, channels = light.shape
    return light.reshape(rows // side, side, columns // side, side, channels).mean(axis=(1, 3))


def outward(points, limit, radius=256):
    """For z^2 + c: the unit vector in the plane that points away from the set."""
    z, derivative = points.copy(), np.ones_like(points)
    with np.errstate(all="ignore"):
        for _ in range(limit):
            live = np.abs(z) < radius
            derivative[live] = 2 * z[live] * derivative[live] + 1
            z[live] = z[live] ** 2 + points[live]
        return np.nan_to_num(z / derivative / np.abs(z / derivative))


def brightness(shading, distance, facing, strength=1):
    """`facing` is the cosine between the outward direction and the light's."""
    # Shading takes the distance's logarithm as straight between powers of two.
    octave, part = np.divmod(np.log2(np.clip(distance, 2**-20, 2**20)), 1)
    distance = 2**octave * (1 + part)
    resolved = distance / (distance + 0.05)
    usual = {
        "edges": 1 - (1 - np.minimum(distance, 1)) ** 2,
        "relief": (0.8 + 0.42 * facing * resolved) ** 2 * (0.6 + 0.55 * resolved),
    }[shading]
    return 1 + (usual - 1) * strength if strength <= 1 else usual * (1 + (usual - 1) * (strength - 1))
