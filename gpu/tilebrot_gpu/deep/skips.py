"""Skip tables: polynomials that carry a pixel's difference from a reference orbit across many steps at once.

A skip starts at a point Z of the orbit, where the pixel is at Z + d and its constant differs by dc. It takes the first
step exactly, since Z may be as small as d, and the rest by a polynomial f (see skips_series.py):

    v = (Z + d) ** power - Z ** power + drift * dc
    d' = gain * f(v * 2 ** scale, dc * 2 ** (scale + drift_exponent)) / 2 ** scale

With b = 2 ** bend * |v| and s = 2 ** shear * |dc|, the terms that f lacks are a relative error of about
b ** ORDER + 4 * s * b ** 2 + 4 * s ** 2. Neither figure depends on a view, so one table serves every tile and zoom
level near its orbit.

A skip cannot cross a point that is as near 0 as the pixel is to the orbit. So neighbouring skips are joined at their
largest points first, which leaves the near-returns to 0 as their ends: by a minibrot, one skip is a whole period.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tilebrot_gpu.deep import skips_series as series
from tilebrot_gpu.deep.orbit import Orbit
from tilebrot_gpu.deep.skips_series import ORDER, Complexes, Reals

Indices = NDArray[np.int64]

SHORTEST = 4  # steps in a skip, which keeps the skips to about half as many as the steps at worst
LEAF = 16  # the usual steps in the shortest skips of a long orbit; a skip costs about ten single steps
LONG = 2**14  # a shorter orbit can afford leaves of half that
MOST_SKIPS = 2**20  # a very long orbit keeps only its longer skips, about this many
STOPS = 64  # a capped orbit is left in up to this many parts, at whose ends pixels can be seen to cycle
BATCH = 2**17  # steps joined at a time, so that the working arrays stay small

# Zero counts as 2 ** TINIEST, which no picture can tell from it. Sums of a few such exponents fit an int32.
TINIEST = -(2**24)
WIDEST = 30  # a point is kept with an exponent if it is this many octaves from 1, so that floats can hold its square

# As `Point` and `Skip` in kernels/skip.h. The skips from point n are those from its `skips` up to point n + 1's.
POINT = np.dtype([("z", "c16"), ("octave", "i4"), ("skips", "i4")])
SKIP = np.dtype(
    [
        ("gain", "c16"),
        ("drift", "c16"),
        ("terms", "c16", ORDER + 2),
        *((name, "i4") for name in ("gain_exponent", "drift_exponent", "scale", "steps")),
        ("figures", "f4", 4),
    ]
)


class _Run(NamedTuple):
    """Stretches of an orbit, one along the last axis of each array. Exponents are whole numbers."""

    start: Indices
    steps: Indices
    gain: Complexes
    gain_exponent: Reals
    drift: Complexes
    drift_exponent: Reals  # of its largest part so far, though the parts may cancel
    terms: Complexes  # for a scale of floor(bend)
    bend: Reals
    shear: Reals

    def at(self, which: Indices) -> "_Run":
        return _Run._make(field.take(which, axis=-1) for field in self)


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


def peak_bytes(steps: int) -> int:
    """The most memory that building takes: the points with their tallies, and the skips thrice, for sorting."""
    return steps * (POINT.itemsize + 24) + 3 * min(steps // 2, MOST_SKIPS) * SKIP.itemsize


def _points(orbit: Orbit, starts_of_skips: Indices) -> NDArray[np.void]:
    points = np.zeros(orbit.steps + 2, POINT)  # with one to spare, which closes the last range of skips
    for first in range(0, orbit.steps + 1, BATCH):
        part = slice(first, min(first + BATCH, orbit.steps + 1))
        z, exponents = orbit.mantissas[part], orbit.exponents[part]
        octave = np.frexp(np.maximum(np.abs(z.real), np.abs(z.imag)))[1] - 1 + exponents
        points["z"][part] = z * np.ldexp(1.0, np.where(np.abs(octave) < WIDEST, exponents, exponents - octave))
        points["octave"][part] = np.where(z == 0, TINIEST, octave)
    np.cumsum(np.bincount(starts_of_skips, minlength=orbit.steps + 1), out=points["skips"][1:])
    return points


def _records(run: _Run) -> NDArray[np.void]:
    records = np.empty(len(run.start), SKIP)
    for name in ("gain", "drift", "gain_exponent", "drift_exponent", "steps"):
        records[name] = getattr(run, name)
    records["terms"] = run.terms[1:].T
    records["scale"] = np.floor(run.bend)
    records["figures"] = np.transpose([run.bend, run.bend + run.drift_exponent, run.shear, run.shear + 2 * run.bend])
    return records


def _bounded_part(orbit: Orbit) -> tuple[int, float]:
    """How many steps the orbit takes before it is sure to escape, and the largest |Z| or |C| until then."""
    sizes = _plain_sizes(orbit, slice(None))
    opening = orbit.mantissas[:2] * (orbit.exponents[:2] == 0)
    constant = np.abs(opening[1:] - opening[0] ** orbit.power).sum()  # 0 for an orbit of no steps
    beyond = sizes > max(2, constant)
    steps = int(beyond.argmax()) - 1 if beyond.any() else orbit.steps
    return steps, float(sizes[: steps + 1].max(initial=constant))


def _all_runs(orbit: Orbit, steps: int) -> Iterator[_Run]:
    """Every stretch that arises as the first `steps` steps are joined."""
    leaf = LEAF if steps >= LONG else LEAF // 2
    rests = []
    for first in range(0, steps, BATCH):
        run = _leaves(orbit, _cuts(orbit, first, min(first + BATCH, steps), leaf))
        yield run
        while len(run.start) > BATCH // 256:
            run, joined = _join_some(orbit, run)
            yield joined
        rests.append(run)
    if rests:
        run = _Run._make(np.concatenate(fields, axis=-1) for fields in zip(*rests, strict=True))
        while len(run.start) > (STOPS if orbit.ending == "capped" else 1):
            run, joined = _join_some(orbit, run)
            yield joined


def _cuts(orbit: Orbit, first: int, last: int, leaf: int) -> Indices:
    """Both ends, the least of every `leaf` points, and all that might take a leaf out of the range of doubles."""
    sizes = _plain_sizes(orbit, slice(first, last + 1))
    smallest, largest = ((slope / orbit.power) ** (1 / (orbit.power - 1)) for slope in (2.0**-12, 32))
    cut = (sizes < max(smallest, 2.0**-6)) | (sizes > largest)
    blocks = sizes[: len(sizes) // leaf * leaf].reshape(-1, leaf)
    cut[blocks.argmin(axis=1) + leaf * np.arange(len(blocks))] = cut[[0, blocks.size - 1, -1]] = True
    return first + np.flatnonzero(cut)


def _leaves(orbit: Orbit, cuts: Indices) -> _Run:
    """The stretches between cuts, step by step and with no exponents, which is far quicker than joining."""
    steps = np.diff(cuts)
    longest_first = np.argsort(-steps)
    start, count, power = cuts[longest_first], len(steps), orbit.power
    gain, drift, terms = np.ones(count, np.complex128), np.ones(count, np.complex128), series.identity(count)
    cut_off, shear, largest_drift = np.zeros(count), np.zeros(count), np.ones(count)
    for step, going in enumerate(count - np.bincount(steps).cumsum()[1:-1], 1):
        z = orbit.mantissas[start[:going] + step]
        ratio = gain[:going] / z
        gain[:going] *= power * (z if power == 2 else z ** (power - 1))
        late = 1 / gain[:going]
        bend, late_size = np.abs(terms[1, :going]) + np.abs(ratio) * ((power - 1) / 2), np.abs(late)
        terms[:, :going] = series.stepped(terms[:, :going], power, ratio, late)
        drift[:going] += late
        largest_drift[:going] += late_size
        cut_off[:going] += bend**ORDER
        shear[:going] += 2 * bend * late_size

    with np.errstate(divide="ignore"):  # a single step has neither
        bend = np.maximum(np.log2(cut_off + series.growth(terms) ** ORDER) / ORDER, TINIEST)
        shear = np.maximum(np.log2(shear), TINIEST)
    drift_exponent = np.ceil(np.log2(largest_drift))
    shrink = np.exp2(-drift_exponent)
    terms = series.rescaled(terms, np.exp2(-np.floor(bend), where=bend > TINIEST, out=np.zeros(count)), shrink)
    run = _Run(start, steps[longest_first], *_normal(gain, 0), drift * shrink, drift_exponent, terms, bend, shear)
    return run.at(np.argsort(start))


def _join_some(orbit: Orbit, run: _Run) -> tuple[_Run, _Run]:
    """Joins stretches at each point that is no smaller than the ends beside it. Returns all, and the new ones."""
    octave = np.concatenate(([-np.inf], _point(orbit, run.start[1:])[1], [-np.inf]))
    crest = np.zeros(len(octave), bool)
    crest[1:-1] = (octave[1:-1] >= octave[:-2]) & (octave[1:-1] >= octave[2:])
    crest[2:-1:2] &= ~(crest[1:-2:2] | crest[3::2])  # of equal neighbours, every other one
    right = np.flatnonzero(crest)
    joined = _join(orbit, run.at(right - 1), run.at(right))
    remaining = run.at(np.flatnonzero(~crest[:-1]))
    for field, new in zip(remaining, joined, strict=True):
        field[..., right - 1 - np.arange(len(right))] = new
    return remaining, joined


def _join(orbit: Orbit, left: _Run, right: _Run) -> _Run:
    """Each stretch of `left`, then the exact step at the point where it ends, then the polynomial of `right`."""
    power = orbit.power
    z, z_exponent = _point(orbit, right.start)
    # To first order, v reaches the joint as `ratio * v` times Z, and leaves the step there as `slope * v`.
    ratio, ratio_exponent = left.gain / z, left.gain_exponent - z_exponent
    slope, slope_exponent = _normal(left.gain * z ** (power - 1) * power, left.gain_exponent + (power - 1) * z_exponent)
    joint_bend = np.log2(np.abs(ratio) * (power - 1) / 2) + ratio_exponent
    right_bend = np.where(right.steps > 1, right.bend + np.log2(np.abs(slope)) + slope_exponent, -np.inf)

    # A map x + b * x ** 2 + ... is bounded, term by term, by x / (1 - b * x), and the b of such maps add up as they
    # are composed. Along a spiral the true terms cancel, so b is read from the terms that are known, and what the two
    # halves had already cut off is added to what this composition cuts off.
    unit = np.maximum(np.maximum(left.bend, joint_bend), right_bend)
    left_scale = np.floor(left.bend)
    right_scale = np.where(right.steps > 1, np.floor(right.bend) + slope_exponent, -np.inf)
    fresh = series.growth(left.terms) * np.exp2(left_scale - unit) + np.exp2(joint_bend - unit)
    fresh += series.growth(right.terms) * np.abs(slope) * np.exp2(right_scale - unit)
    cut_off = fresh**ORDER + np.exp2(ORDER * (left.bend - unit)) + np.exp2(ORDER * (right_bend - unit))
    bend = unit + np.log2(cut_off) / ORDER
    scale = np.floor(bend)

    late_exponent = right.drift_exponent - slope_exponent
    log_late = np.log2(np.abs(right.drift / slope) + 2.0**-20) + late_exponent
    drift_exponent = np.maximum(left.drift_exponent, np.ceil(log_late))
    left_share = np.exp2(left.drift_exponent - drift_exponent)
    right_share = np.exp2(late_exponent - drift_exponent) / slope
    carry = np.abs(left.drift * left_share + right.drift * right_share) > 1
    left_share, right_share = left_share / (1 + carry), right_share / (1 + carry)
    late = right.drift * right_share

    terms = series.rescaled(left.terms, np.exp2(left_scale - scale), left_share)
    terms = series.stepped(terms, power, ratio * np.exp2(ratio_exponent - scale), late)
    terms = series.composed(series.rescaled(right.terms, slope * np.exp2(right_scale - scale), right_share), terms)
    shear = 1 + np.logaddexp2(left.bend, joint_bend) + log_late
    return _Run(
        left.start,
        left.steps + right.steps,
        *_normal(slope * right.gain, slope_exponent + right.gain_exponent),
        left.drift * left_share + late,
        drift_exponent + carry,
        terms,
        bend,
        np.logaddexp2(shear, np.logaddexp2(left.shear, right.shear)),
    )


def _plain_sizes(orbit: Orbit, part: slice) -> Reals:
    """|Z|, or 0 where that is tiny."""
    sizes = np.abs(orbit.mantissas[part])
    sizes[orbit.exponents[part] != 0] = 0
    return sizes


def _point(orbit: Orbit, index: Indices) -> tuple[Complexes, Reals]:
    return _normal(orbit.mantissas[index], orbit.exponents[index].astype(np.float64))


def _normal(mantissa: Complexes, exponent: Reals | int) -> tuple[Complexes, Reals]:
    """The same numbers with mantissas of size 0.5 to 1."""
    size, shift = np.frexp(np.abs(mantissa))
    zero = size == 0
    return mantissa * np.ldexp(1.0, -shift) + zero, exponent + shift + zero * float(TINIEST)
