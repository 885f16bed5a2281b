"""Colours that suit a whole zoom, in place of `fit` or `equalize`, which suit one view.

Views all along the zoom are equalized. One long curve then takes, at each view's median, the slope that the view would
have there by itself. So a point keeps its colour from frame to frame, and each frame shows about one whole cycle.
A request's curve is one cycle long, so each is given a stretch of the long one, and the palette several times over.
"""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tilebrot.choices import COLOR_FIELDS
from tilebrot.parts import Request, without
from tilebrot.renderer import Renderer
from tilebrot.steps import ahead, progress
from tilebrot.videos.regions import at_depth
from tilebrot.videos.timeline import Timeline

_PROBE_PIXELS = 2**12
_CYCLES = 4  # in one request
_SEGMENTS = 64  # of a request's curve
_MOST_COLORS = 1024

Survey = list[tuple[float, list[float]]]  # each view's depth and its equalized curve, the deepest first


def survey(renderer: Renderer, request: Request, timeline: Timeline, limit: Request, quiet: bool) -> Survey:
    """One view for each doubling, or frame if those are fewer. Flat views are left out.

    `limit` is for all views but the last.
    """
    request = without(request, *COLOR_FIELDS) | {"colorCurve": "equalize"}

    def equalize(depth: float) -> list[float]:
        view = request | {"region": at_depth(request["region"], depth)} | (limit if depth else {})
        curve = renderer.settle(view, _PROBE_PIXELS)["colorCurve"]
        return [float(value) for value in curve.split(",")] if curve else []

    depths = np.linspace(0, timeline.doublings, min(math.ceil(timeline.doublings) + 1, timeline.frames)).tolist()
    views = []
    with progress("colours", "view", len(depths), 0, quiet, delay=1) as bar:
        for depth, curve in zip(depths, ahead(equalize, depths, renderer.sender.jobs), strict=True):
            views += [(depth, curve)] if curve else []
            bar.update()
    return views


class ZoomColors:
    def __init__(self, views: Survey, palette: Sequence[str], offset: float) -> None:
        self._offset = offset
        kept = min(len(palette), _MOST_COLORS // _CYCLES)
        self._palette = ",".join([palette[index * len(palette) // kept] for index in range(kept)] * _CYCLES)
        self._depths, curves = np.array([depth for depth, _ in views]), np.array([curve for _, curve in views])
        self._smooth, self._cycles = _long_curve(curves)
        self._middles = np.interp(curves[:, _SEGMENTS // 2], self._smooth, self._cycles)

    @classmethod
    def of(cls, views: Survey, renderer: Renderer, portable: Request) -> Self:
        listed = {each["name"]: each["colors"] for each in renderer.sender.json("/v1/palettes")["palettes"]}
        palette = listed.get(portable["palette"]) or portable["palette"].split(",")
        return cls(views, palette, portable.get("colorOffset", 0))

    def fields(self, depth: float) -> Request:
        """Requests agree wherever their stretches overlap, since they take their values from one row."""
        middle = np.interp(depth, self._depths, self._middles)
        first = round((middle / _CYCLES - 0.5) * _SEGMENTS)
        cycles = (first + np.arange(_SEGMENTS + 1)) * _CYCLES / _SEGMENTS
        curve = ",".join(map(repr, np.interp(cycles, self._cycles, self._smooth).tolist()))
        offset = first / _SEGMENTS + self._offset / _CYCLES
        return {"palette": self._palette, "colorCurve": curve, "colorOffset": offset % 1}


def _long_curve(curves: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Smooth values, and the cycles at which they lie."""
    half, quarter = _SEGMENTS // 2, _SEGMENTS // 4
    medians, order = np.unique(curves[:, half], return_index=True)
    curves = curves[order]
    periods = 2 * (curves[:, half + quarter] - curves[:, half - quarter])
    # Below the least median and above the greatest, it follows those views' own curves, and then carries on.
    smooth = np.concatenate([curves[0, :half], medians, curves[-1, half + 1 :]])
    ends = np.full(half, 1 / _SEGMENTS)
    cycles = np.cumsum([0, *ends, *np.diff(medians) / np.sqrt(periods[:-1] * periods[1:]), *ends])
    below, above = smooth[0] - _CYCLES * periods[0], smooth[-1] + _CYCLES * np.ptp(curves[-1])
    return np.array([below, *smooth, above]), np.array([-_CYCLES, *cycles, cycles[-1] + _CYCLES])
