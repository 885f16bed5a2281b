"""Skip tables: polynomials that carry a pixel's difference from a reference orbit across many steps at once.

A skip starts at a point Z of the orbit, where the pixel is at Z + d and its constant differs by dc. It takes the first
step exactly, since Z may be as small as d, and the rest by a series:

    v = (Z + d) ** power - Z ** power + drift * dc
    x = v * 2 ** scale
    d' = gain * v * (1 + series[0] * x + series[1] * x ** 2 + ...)

Its relative error is about (2 ** bend * |v|) ** ORDER for the terms cut off, to which dc adds up to 2 ** pull * |dc|
inside the bracket, plus 2 ** shear * |dc| for the mixed terms in v and dc. No figure depends on a view, so one table
serves every tile and zoom level near its orbit.

A skip cannot cross a point that is as near 0 as the pixel is to the orbit. So neighbouring skips are joined at their
largest points first, which leaves the near-returns to 0 as their ends: by a minibrot, one skip is a whole period.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu.deep.orbit import Orbit

Complexes = NDArray[np.complex128]
Reals = NDArray[np.float64]

ORDER = 6  # the highest power of v that a skip keeps
SHORTEST = 4  # fewer steps are quicker taken one by one
MOST_SKIPS = 2**20  # a long orbit keeps only its longer skips, about this many
STOPS = 64  # a capped orbit is left in up to this many parts, at whose ends pixels can be seen to cycle
BATCH = 2**16  # steps joined at a time, so that the working arrays stay small
BYTES_PER_STEP = 64  # at the peak of building, besides a few batches' worth

# Zero counts as 2 ** TINIEST, which no picture can tell from it. Sums of a few such exponents fit an int32.
TINIEST = -(2**24)

WIDEST = 30  # a point is kept with an exponent if it is this many octaves from 1, so that floats can hold its square

# As `Point` and `Skip` in kernels/skip.h. The skips from point n are those from its `skips` up to point n + 1's.
POINT = np.dtype([("z", "c16"), ("octave", "i4"), ("skips", "i4")])
SKIP = np.dtype(
    [
        ("gain", "c16"),
        ("drift", "c16"),
        ("series", "c16", ORDER - 1),
        ("gain_exponent", "i4"),
        ("drift_exponent", "i4"),
        ("scale", "i4"),
        ("steps", "i4"),
        ("bend", "f4"),
        ("pull", "f4"),
        ("shear", "f4"),
        ("unused", "f4"),
    ]
)


class _Run(NamedTuple):
    """Stretches of an orbit, one along the last axis of each array. Exponents are whole numbers."""

    start: NDArray[np.int64]
    steps: NDArray[np.int64]
    gain: Complexes
    gain_exponent: Reals
    drift: Complexes
    drift_exponent: Reals
    series: Complexes  # from the constant term, 1, in units of x = v * 2 ** floor(bend)
    bend: Reals
    pull: Reals
    shear: Reals

    def at(self, which: NDArray[np.intp]) -> "_Run":
        return _Run(*(field.take(which, axis=-1) for field in self))


def build_tables(orbit: Orbit) -> dict[str, NDArray[Any]]:
    """The orbit's points and skips as the device reads them, and the largest |Z| or |C| that a skip passes."""
    steps, peak = _bounded_part(orbit)
    shortest = max(SHORTEST, 2 * steps // MOST_SKIPS)
    starts, skips = [np.empty(0, np.int64)], [np.empty(0, SKIP)]
    for run in _all_runs(orbit, steps):
        usable = (run.steps >= shortest) & (np.maximum(run.bend, np.abs(run.gain_exponent)) < -TINIEST // 2)
        kept = run.at(np.flatnonzero(usable))
        starts.append(kept.start)
        skips.append(_records(kept))
    start = np.concatenate(starts)
    order = np.argsort(start, kind="stable")  # so the skips from each point stay as they were made: shortest first
    return {"points": _points(orbit, start), "skips": np.concatenate(skips)[order], "peak": np.array([peak])}


def _points(orbit: Orbit, starts_of_skips: NDArray[np.int64]) -> NDArray[np.void]:
    points = np.zeros(orbit.steps + 2, POINT)  # with one to spare, which closes the last range of skips
    for first in range(0, orbit.steps + 1, BATCH):
        part = slice(first, min(first + BATCH, orbit.steps + 1))
        z, exponents = orbit.mantissas[part], orbit.exponents[part]
        octave = np.frexp(np.maximum(np.abs(z.real), np.abs(z.imag)))[1] - 1 + exponents
        points["z"][part] = z * np.ldexp(1.0, np.where(np.abs(octave) < WIDEST, exponents, exponents - octave))
        points["octave"][part] = np.where(z == 0, TINIEST, octave)
    np.cumsum(np.bincount(starts_of_skips, minlength=orbit.steps + 1), out=points["skips"][1:])
    return points


def _bounded_part(orbit: Orbit) -> tuple[int, float]:
    """How many steps the orbit takes before it is sure to escape, and the largest |Z| or |C| until then."""
    sizes = np.abs(orbit.mantissas)
    sizes[orbit.exponents != 0] = 0
    opening = orbit.mantissas[:2] * (orbit.exponents[:2] == 0)
    constant = np.abs(opening[1:] - opening[0] ** orbit.power).sum()  # 0 for an orbit of no steps
    beyond = sizes > max(2, constant)
    steps = int(beyond.argmax()) - 1 if beyond.any() else orbit.steps
    return steps, float(sizes[: steps + 1].max(initial=constant))


def _all_runs(orbit: Orbit, steps: int) -> Iterator[_Run]:
    """Every stretch that arises as the first `steps` steps are joined."""
    rests = []
    for first in range(0, steps, BATCH):
        run = _single_steps(np.arange(first, min(first + BATCH, steps)))
        while len(run.start) > BATCH // 64:
            run, joined = _join_some(orbit, run)
            yield joined
        rests.append(run)
    if rests:
        run = _Run(*(np.concatenate(fields, axis=-1) for fields in zip(*rests, strict=True)))
        while len(run.start) > (STOPS if orbit.ending == "capped" else 1):
            run, joined = _join_some(orbit, run)
            yield joined


def _single_steps(start: NDArray[np.int64]) -> _Run:
    def full(value: complex) -> NDArray[Any]:
        return np.full(len(start), value)

    series = np.zeros((ORDER, len(start)), np.complex128)
    series[0] = 1
    flat = float(TINIEST)
    return _Run(start, full(1), full(1 + 0j), full(0.0), full(1 + 0j), full(0.0), series, *map(full, [flat] * 3))


def _join_some(orbit: Orbit, run: _Run) -> tuple[_Run, _Run]:
    """Join stretches at each point that is no smaller than the ends beside it. Returns all, and the new ones."""
    inner = run.start[1:]
    octave = np.full(len(inner) + 2, -np.inf)
    octave[1:-1] = _point(orbit, inner)[1]
    crest = np.zeros(len(octave), bool)
    crest[1:-1] = (octave[1:-1] >= octave[:-2]) & (octave[1:-1] >= octave[2:])
    crest[2:-1:2] &= ~(crest[1:-2:2] | crest[3::2])  # of equal neighbours, every other one
    right = np.flatnonzero(crest)
    joined = _join(orbit, run.at(right - 1), run.at(right))
    for field, new in zip(run, joined, strict=True):
        field[..., right - 1] = new
    return run.at(np.flatnonzero(~crest[:-1])), joined


def _join(orbit: Orbit, left: _Run, right: _Run) -> _Run:
    """Each stretch of `left`, then the exact step at the point where it ends, then the series of `right`."""
    power = orbit.power
    z, z_exponent = _point(orbit, right.start)
    # To first order, v reaches the joint as `ratio * v` times Z, and leaves the step there as `slope * v`.
    ratio, ratio_exponent = left.gain / z, left.gain_exponent - z_exponent
    slope, slope_exponent = _normal(left.gain * z ** (power - 1) * power, left.gain_exponent + (power - 1) * z_exponent)
    log_slope = np.log2(np.abs(slope)) + slope_exponent
    joint_bend = np.log2(np.abs(ratio) * (power - 1) / 2) + ratio_exponent
    right_bend = np.where(right.steps > 1, right.bend + log_slope, -np.inf)

    # A map x + x ** 2 * b + ... is bounded, term by term, by x / (1 - b * x), and the b of such maps add up as they
    # are composed. Along a spiral the true terms cancel, so b is read from the series where they are known, and what
    # the two halves had already cut off is added to what this product cuts off.
    unit = np.floor(np.maximum(np.maximum(left.bend, joint_bend), right_bend))
    left_unit, right_unit = np.exp2(np.floor(left.bend) - unit), np.exp2(np.floor(right.bend) + slope_exponent - unit)
    right_unit[right.steps == 1] = 0
    fresh = _growth(left.series) * left_unit + np.exp2(joint_bend - unit)
    fresh += _growth(right.series) * np.abs(slope) * right_unit
    cut = fresh**ORDER + np.exp2(ORDER * (left.bend - unit)) + np.exp2(ORDER * (right_bend - unit))
    bend = unit + np.log2(cut) / ORDER
    scale = np.floor(bend)

    shrink = np.exp2(unit - scale)
    binomials = np.array([[math.comb(power, k + 1) / power] for k in range(min(power, ORDER))], np.complex128)
    series = _rescaled(left.series, left_unit * shrink)
    series = _composed(_rescaled(binomials, ratio * np.exp2(ratio_exponent - scale)), series)
    series = _composed(_rescaled(right.series, slope * (right_unit * shrink)), series)

    # The right half's dc is moved back to the start, where the left half wrongly bends it.
    late, late_exponent = right.drift / slope, right.drift_exponent - slope_exponent
    drift_exponent = np.maximum(left.drift_exponent, late_exponent)
    drift = left.drift * np.exp2(left.drift_exponent - drift_exponent) + late * np.exp2(late_exponent - drift_exponent)
    drift, drift_exponent = _normal(drift, drift_exponent)
    shear = 1 + np.logaddexp2(left.bend, joint_bend) + np.log2(np.abs(late)) + late_exponent
    return _Run(
        left.start,
        left.steps + right.steps,
        *_normal(slope * right.gain, slope_exponent + right.gain_exponent),
        drift,
        drift_exponent,
        series,
        bend,
        np.maximum(left.pull, bend + drift_exponent),
        np.logaddexp2(shear, np.logaddexp2(left.shear, right.shear)),
    )


def _point(orbit: Orbit, index: NDArray[np.int64]) -> tuple[Complexes, Reals]:
    return _normal(orbit.mantissas[index], orbit.exponents[index].astype(np.float64))


def _normal(mantissa: Complexes, exponent: Reals) -> tuple[Complexes, Reals]:
    """The same numbers with mantissas of size 0.5 to 1."""
    size, shift = np.frexp(np.abs(mantissa))
    zero = size == 0
    return mantissa * np.ldexp(1.0, -shift) + zero, exponent + shift + zero * TINIEST


def _growth(series: Complexes) -> Reals:
    """The least b for which no term k is larger than b ** k."""
    growth: Reals = (np.abs(series[1:]) ** (1 / np.arange(1, ORDER)[:, None])).max(axis=0)
    return growth


def _rescaled(series: Complexes, factor: Complexes | Reals) -> Complexes:
    """f(factor * x), for the series f(x)."""
    powers = np.empty((len(series), len(factor)), factor.dtype)
    powers[0] = 1
    for k in range(1, len(series)):
        np.multiply(powers[k - 1], factor, out=powers[k])
    rescaled: Complexes = series * powers
    return rescaled


def _composed(outer: Complexes, inner: Complexes) -> Complexes:
    """g(x) * f(x * g(x)) for the series f and g, which is how x * f(x) follows x * g(x). Both start with 1."""
    result, power = inner.copy(), inner
    for k in range(1, len(outer)):
        terms = ORDER - k
        product = power[:terms].copy()
        for j in range(1, terms):
            product[j:] += inner[j] * power[: terms - j]
        power = product
        result[k:] += outer[k] * power
    return result


def _records(run: _Run) -> NDArray[np.void]:
    records = np.zeros(len(run.start), SKIP)
    for name in ("gain", "drift", "gain_exponent", "drift_exponent", "steps", "bend", "pull", "shear"):
        records[name] = getattr(run, name)
    records["series"] = run.series[1:].T
    records["scale"] = np.floor(run.bend)
    return records
