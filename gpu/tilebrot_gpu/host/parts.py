"""Splits a matrix whose pixels are so oblong that one reference orbit cannot serve it all.

A sample's errors are relative to its distance from the reference, whatever the formula, and they must stay well below
a pixel's shorter side. So each part is drawn as a small picture with a reference of its own, and then put in its place.
Parts ignore the bands, since a column that crosses many would otherwise have its orbit made for each.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from tilebrot_gpu.deep.precision import widest_radius
from tilebrot_gpu.host.bands import PIECE_SAMPLES, Cut
from tilebrot_gpu.job import Border, RenderJob, Strides, Window, element_bytes
from tilebrot_gpu.view import View

PARTS_AT_ONCE = 16  # few enough that the cache folder keeps all their orbits


def is_too_wide(view: View, rows: int, columns: int, pairs: bool) -> bool:
    height, width = _sides(view, rows, columns)
    return bool(height + width > 2 * widest_radius(pairs) * view.spacing)


class Canvas:
    """The elements of some bands of one matrix."""

    def __init__(self, job: RenderJob, view: View, cuts: Sequence[Cut], pairs: bool) -> None:
        self._job, self._pairs = job, pairs
        corners = [self._corner(cut) for cut in cuts]
        self._right, self._down = min(right for right, _ in corners), min(down for _, down in corners)
        areas = [self._area(cut) for cut in cuts]
        rows, columns = max(area.top + area.rows for area in areas), max(area.left + area.columns for area in areas)
        self._view = view.moved(self._right, self._down)  # centred on the upper left corner
        self._elements = np.empty((rows, columns), f"V{element_bytes(job.data_type)}")
        self.limit = self.undecided_pixels = 0

    def parts(self) -> Iterator[Window]:
        return self._halved(Window(0, 0, *self._elements.shape))

    def job_of(self, part: Window) -> RenderJob:
        """One piece with no border or padding."""
        top, left, rows, columns = part
        centred = self._view.moved(left + mpq(columns, 2), top + mpq(rows, 2))
        row_bytes = columns * self._elements.itemsize
        return self._job._replace(
            views=(_narrowed(centred, rows, columns, self._pairs),),
            rows=rows,
            columns=columns,
            packing=Strides(row_bytes, rows * row_bytes),
            border=Border(),
            window=None,
        )

    def put(self, part: Window, content: bytes) -> None:
        self._within(part)[...] = np.frombuffer(content, self._elements.dtype).reshape(part.rows, part.columns)

    def elements_of(self, cut: Cut) -> bytes:
        return self._within(self._area(cut)).tobytes()

    def _within(self, area: Window) -> NDArray[np.void]:
        return self._elements[area.top : area.top + area.rows, area.left : area.left + area.columns]

    def _corner(self, cut: Cut) -> tuple[mpq, mpq]:
        """From the picture's centre to a band's upper left corner, in pixels."""
        first, antialias = (cut.samples.first_column, cut.samples.first_row), self._job.antialias
        right, down = (origin + mpq(sample - 0.5) / antialias for origin, sample in zip(cut.origin, first, strict=True))
        return right, down

    def _area(self, cut: Cut) -> Window:
        (right, down), side = self._corner(cut), self._job.antialias
        top, left = int(down - self._down), int(right - self._right)
        return Window(top, left, cut.samples.rows // side, cut.samples.columns // side)

    def _halved(self, area: Window) -> Iterator[Window]:
        top, left, rows, columns = area
        view = _narrowed(self._view, rows, columns, self._pairs)
        height, width = _sides(view, rows, columns)
        fits = rows * columns * self._job.antialias**2 <= PIECE_SAMPLES
        if fits and not is_too_wide(view, rows, columns, self._pairs):
            yield area
        elif columns == 1 or (height > width and rows > 1):
            yield from self._halved(area._replace(rows=rows // 2))
            yield from self._halved(area._replace(top=top + rows // 2, rows=rows - rows // 2))
        else:
            yield from self._halved(area._replace(columns=columns // 2))
            yield from self._halved(area._replace(left=left + columns // 2, columns=columns - columns // 2))


def _sides(view: View, rows: int, columns: int) -> tuple[mpq, mpq]:
    """At least the height and the width of so many pixels, as lengths in the plane."""
    a, b, c, d = view.basis
    return rows * view.pixel_height * (abs(b) + abs(d)), columns * view.pixel_width * (abs(a) + abs(c))


def _narrowed(view: View, rows: int, columns: int, pairs: bool) -> View:
    """A lone row or column has the same centres however thick it is, so it may be made thin enough to be served."""
    longest = widest_radius(pairs) * view.spacing / 4
    height, width = _sides(view, 1, 1)
    return view.scaled(min(longest / width, 1) if columns == 1 else 1, min(longest / height, 1) if rows == 1 else 1)
