"""Cuts one matrix of a picture into bands of whole rows. The cuts depend on the request alone."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tilebrot_gpu.job import Border, Packing, RenderJob, Scanlines, Strides, Tiles, Window, element_bytes
from tilebrot_gpu.protocol import piece_structs, streams
from tilebrot_gpu.protocol.piece_structs import Samples

PIECE_SAMPLES = 9 * 2**15  # a 512 x 512 tile and a small border
BAND_BYTES = 8 * PIECE_SAMPLES
# Samples are counted in floats. So a window of a vast picture counts from a multiple of this many pixels near it.
ORIGIN_SPACING = 2**17


class Cut(NamedTuple):
    """One band, and the samples that it shows."""

    samples: Samples
    origin: tuple[int, int]  # the pixels right and down from the picture's centre to where samples are counted from
    frame: bytes
    element_bytes: int
    band_bytes: int
    only_border: bool  # its samples lie outside it, and are there to be repeated
    zeros_after: int


class Cuts(NamedTuple):
    bands: tuple[Cut, ...]
    sampled: Window  # the part of the picture that is iterated


def cuts_of(job: RenderJob) -> Cuts:
    window = job.window or Window(0, 0, job.rows, job.columns)
    return _cuts(job.rows, job.columns, window, job.border, job.packing, element_bytes(job.data_type), job.antialias)


def sampled_area(job: RenderJob) -> tuple[int, int]:
    """The rows and columns of the smallest area about the centre that holds every iterated pixel of the picture."""
    mode, top, right, bottom, left, _ = job.border
    if mode == "extend":
        return job.rows + abs(top - bottom), job.columns + abs(left - right)
    return job.rows - top - bottom, job.columns - left - right


@lru_cache(maxsize=64, typed=True)
def _cuts(rows: int, columns: int, window: Window, border: Border, packing: Packing, size: int, antialias: int) -> Cuts:
    filled = Border() if border.mode == "extend" else border
    across = nearest_within(
        range(window.left, window.left + window.columns), range(filled.left, columns - filled.right)
    )
    down = nearest_within(range(window.top, window.top + window.rows), range(filled.top, rows - filled.bottom))
    centre = (border.left + columns - border.right) / 2, (border.top + rows - border.bottom) / 2
    cutter = _Cutter(down, across, centre, filled, packing, size, antialias)
    areas = _tiles(window, packing.side) if isinstance(packing, Tiles) else [window]
    bands = tuple(band for area in areas for band in cutter.bands_of(area))
    return Cuts(bands, Window(down.start, across.start, len(down), len(across)))


def _tiles(window: Window, side: int) -> list[Window]:
    """Those at the edges overhang, and are filled out as a border is."""
    tops, lefts = (
        range(window.top, window.top + window.rows, side),
        range(window.left, window.left + window.columns, side),
    )
    return [Window(top, left, side, side) for top in tops for left in lefts]


class _Cutter:
    """For one picture, of which the rows `down` and the columns `across` are iterated."""

    def __init__(
        self,
        down: range,
        across: range,
        centre: tuple[float, float],
        border: Border,
        packing: Packing,
        size: int,
        antialias: int,
    ) -> None:
        self._down, self._across = down, across
        self._border, self._packing, self._size, self._antialias = border, packing, size, antialias
        self._origin = _origin(across, centre[0]), _origin(down, centre[1])
        self._zero = centre[0] + self._origin[0], centre[1] + self._origin[1]

    def bands_of(self, area: Window) -> Iterator[Cut]:
        packing, size, antialias = self._packing, self._size, self._antialias
        across = nearest_within(range(area.left, area.left + area.columns), self._across)
        channels = row_zeros = matrix_zeros = 0
        scanlines = isinstance(packing, Scanlines)
        if isinstance(packing, Strides):
            # A stride wider than a band is nearly all zeros, which need not come from the device.
            row_bytes = packing.row_bytes if packing.row_bytes <= BAND_BYTES else area.columns * size
            row_zeros, matrix_zeros = (
                packing.row_bytes - row_bytes,
                packing.matrix_bytes - area.rows * packing.row_bytes,
            )
            room_for_a_row = packing.row_bytes
        else:
            channels = packing.channels
            row_bytes = scanlines + area.columns * channels
            room_for_a_row = max(streams.most_bytes(row_bytes), streams.filtered_bytes(1, area.columns))

        tallest = max(1, min(PIECE_SAMPLES // (len(across) * antialias**2), BAND_BYTES // room_for_a_row))
        height = -(-area.rows // -(-area.rows // tallest))  # even, so that a shared launch has few idle rows
        bottom = area.top + area.rows
        for start in range(area.top, bottom, height):
            band = range(start, min(start + height, bottom))
            source = nearest_within(band, self._down)
            samples = Samples(
                first_column=(across.start - self._zero[0]) * antialias + 0.5,
                first_row=(source.start - self._zero[1]) * antialias + 0.5,
                columns=len(across) * antialias,
                rows=len(source) * antialias,
            )
            # A source outside the band need only lie just outside it.
            top = max(min(source.start - start, len(band)), -1)
            left = max(min(across.start - area.left, area.columns), -1)
            shapes = (1, len(band), area.columns), (len(source), len(across))
            source_bytes, band_bytes = len(source) * len(across) * size, len(band) * row_bytes
            yield Cut(
                samples,
                self._origin,
                frame=piece_structs.frame(self._border, *shapes, (top, left), size, row_bytes, channels, scanlines),
                element_bytes=source_bytes + (streams.filtered_bytes(len(band), area.columns) if channels else 0),
                band_bytes=streams.most_bytes(band_bytes) if channels else band_bytes,
                only_border=not (0 <= top < len(band) and 0 <= left < area.columns),
                zeros_after=row_zeros + matrix_zeros * (band.stop == bottom),
            )


def nearest_within(wanted: range, valid: range) -> range:
    """The valid indices among those wanted, or else the one that is nearest to them."""
    first, last = (min(max(index, valid.start), valid.stop - 1) for index in (wanted.start, wanted.stop - 1))
    return range(first, last + 1)


def _origin(indices: range, centre: float) -> int:
    return round(((indices.start + indices.stop) / 2 - centre) / ORIGIN_SPACING) * ORIGIN_SPACING
