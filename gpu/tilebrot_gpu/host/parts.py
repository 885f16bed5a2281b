"""Splits a band whose pixels are so oblong that one reference orbit cannot serve it all.

A sample's errors are relative to its distance from the reference, whatever the formula, and they must stay well below
a pixel's shorter side. So each part is drawn as a small picture with a reference of its own, and then put in its place.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from tilebrot_gpu.deep.precision import widest_radius
from tilebrot_gpu.host.bands import Cut
from tilebrot_gpu.job import Border, RenderJob, Strides, Window, element_bytes
from tilebrot_gpu.view import View


class Part(NamedTuple):
    job: RenderJob  # of one view, with no border or padding
    within: Window  # the band's own pixels


def is_too_wide(view: View, rows: int, columns: int, pairs: bool) -> bool:
    height, width = _sides(view, rows, columns)
    return bool(height + width > 2 * widest_radius(pairs) * view.spacing)


def parts_of(job: RenderJob, view: View, cut: Cut, pairs: bool) -> list[Part]:
    samples, size = cut.samples, element_bytes(job.data_type)
    # From the picture's centre to the band's upper left corner.
    right = cut.origin[0] + mpq(samples.first_column - 0.5) / job.antialias
    down = cut.origin[1] + mpq(samples.first_row - 0.5) / job.antialias
    parts = []
    for within in _halved(view, Window(0, 0, *_shape(job, cut)), pairs):
        top, left, rows, columns = within
        centred = view.moved(right + left + mpq(columns, 2), down + top + mpq(rows, 2))
        picture = job._replace(
            views=(_narrowed(centred, rows, columns, pairs),),
            rows=rows,
            columns=columns,
            packing=Strides(columns * size, rows * columns * size),
            border=Border(),
            window=None,
        )
        parts.append(Part(picture, within))
    return parts


def joined(job: RenderJob, cut: Cut, parts: Sequence[Part], contents: Sequence[bytes]) -> bytes:
    """The band's elements, row by row."""
    elements = np.empty(_shape(job, cut), f"V{element_bytes(job.data_type)}")
    for (_, (top, left, rows, columns)), content in zip(parts, contents, strict=True):
        elements[top : top + rows, left : left + columns] = np.frombuffer(content, elements.dtype).reshape(rows, -1)
    return elements.tobytes()


def _shape(job: RenderJob, cut: Cut) -> tuple[int, int]:
    return cut.samples.rows // job.antialias, cut.samples.columns // job.antialias


def _sides(view: View, rows: int, columns: int) -> tuple[mpq, mpq]:
    """At least the height and the width of so many pixels, as lengths in the plane."""
    a, b, c, d = view.basis
    return rows * view.pixel_height * (abs(b) + abs(d)), columns * view.pixel_width * (abs(a) + abs(c))


def _halved(view: View, area: Window, pairs: bool) -> Iterator[Window]:
    top, left, rows, columns = area
    narrowed = _narrowed(view, rows, columns, pairs)
    height, width = _sides(narrowed, rows, columns)
    if not is_too_wide(narrowed, rows, columns, pairs):
        yield area
    elif columns == 1 or (height > width and rows > 1):
        yield from _halved(view, area._replace(rows=rows // 2), pairs)
        yield from _halved(view, area._replace(top=top + rows // 2, rows=rows - rows // 2), pairs)
    else:
        yield from _halved(view, area._replace(columns=columns // 2), pairs)
        yield from _halved(view, area._replace(left=left + columns // 2, columns=columns - columns // 2), pairs)


def _narrowed(view: View, rows: int, columns: int, pairs: bool) -> View:
    """A lone row or column has the same centres however thick it is, so it may be made thin enough to be served."""
    longest = widest_radius(pairs) * view.spacing / 4
    height, width = _sides(view, 1, 1)
    return view.scaled(min(longest / width, 1) if columns == 1 else 1, min(longest / height, 1) if rows == 1 else 1)
