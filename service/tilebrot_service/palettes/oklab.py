"""Björn Ottosson's Oklab, a colour space in which equal steps look equal."""

import numpy as np
from numpy.typing import NDArray

_CONES_FROM_LIGHT = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_LAB_FROM_CONES = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)


def to_oklab(colors: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Rows of sRGB bytes as rows of L, a and b."""
    srgb = colors / 255
    light = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    return np.asarray(np.cbrt(light @ _CONES_FROM_LIGHT.T) @ _LAB_FROM_CONES.T, np.float64)


def from_oklab(lab: NDArray[np.float64]) -> NDArray[np.uint8]:
    """The reverse, clipped to what sRGB can show."""
    cones = np.linalg.solve(_LAB_FROM_CONES, lab.T) ** 3
    light = np.linalg.solve(_CONES_FROM_LIGHT, cones).T.clip(0, 1)
    srgb = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(srgb * 255), np.uint8)
