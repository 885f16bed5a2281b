"""What `fit` and `equalize` come to, from the smooth values of a probe."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tilebrot_gpu.job import MAX_CURVE_VALUES, Curve

PERIOD_WITH_NOTHING_TO_FIT = 64.0
SHORTEST_FITTED_PERIOD = 0.01
FLAT_SPREAD = 1e-3  # ten times the error that a smooth value may have
LEAST_GAP = 1e-5  # between a curve's values
ROUNDING = 1 / 16  # a value keeps the digits that place it within this part of the gap to its neighbours


def fitted_period(bands: Sequence[bytes]) -> float:
    """The period that spreads one cycle of the palette over the middle nine tenths of the values."""
    smooth = _escaped(bands)
    spread = np.ptp(np.percentile(smooth, [5, 95])) if smooth.size else 0
    return float(f"{max(spread, SHORTEST_FITTED_PERIOD):.3g}") if spread else PERIOD_WITH_NOTHING_TO_FIT


def equalized_curve(bands: Sequence[bytes]) -> Curve:
    """The curve that gives each part of the palette an equal share of the values. A flat picture has none."""
    smooth = _escaped(bands)
    if not smooth.size or np.ptp(smooth) < FLAT_SPREAD:
        return ()
    least_rise = LEAST_GAP * np.arange(MAX_CURVE_VALUES)
    quantiles = np.quantile(smooth, np.linspace(0, 1, MAX_CURVE_VALUES))
    values = np.maximum.accumulate(quantiles - least_rise) + least_rise
    gaps = np.diff(values, prepend=-math.inf, append=math.inf)
    places = np.ceil(-np.log10(ROUNDING * np.minimum(gaps[:-1], gaps[1:])))
    return tuple(round(float(value), max(int(digits), 0)) for value, digits in zip(values, places, strict=True))


def _escaped(bands: Sequence[bytes]) -> NDArray[np.float64]:
    smooth = np.frombuffer(b"".join(bands), np.float64)
    return smooth[np.isfinite(smooth)]
