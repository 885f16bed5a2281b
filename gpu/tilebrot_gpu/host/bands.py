"""Cuts one matrix of a picture into bands of whole rows. The cuts depend on the request alone."""

from functools import lru_cache
from typing import NamedTuple

from tilebrot_gpu.job import Border, RenderJob, Scanlines, Strides, Window, element_bytes
from tilebrot_gpu.protocol import piece_structs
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


@lru_cache(maxsize=64)
def _cuts(
    rows: int, columns: int, window: Window, border: Border, packing: Strides | Scanlines, size: int, antialias: int
) -> Cuts:
    filled = Border() if border.mode == "extend" else border
    valid_rows, valid_columns = range(filled.top, rows - filled.bottom), range(filled.left, columns - filled.right)
    across = nearest_within(range(window.left, window.left + window.columns), valid_columns)
    down = nearest_within(range(window.top, window.top + window.rows), valid_rows)
    centre_column, centre_row = (border.left + columns - border.right) / 2, (border.top + rows - border.bottom) / 2
    origin = _origin(across, centre_column), _origin(down, centre_row)

    channels = row_zeros = matrix_zeros = 0
    if isinstance(packing, Scanlines):
        channels = packing.channels
        row_bytes = 1 + window.columns * channels
    else:
        # A stride wider than a band is nearly all zeros, which need not come from the device.
        row_bytes = packing.row_bytes if packing.row_bytes <= BAND_BYTES else window.columns * size
        row_zeros, matrix_zeros = packing.row_bytes - row_bytes, packing.matrix_bytes - window.rows * packing.row_bytes

    tallest = max(1, min(PIECE_SAMPLES // (len(across) * antialias**2), BAND_BYTES // (row_bytes + row_zeros)))
    height = -(-window.rows // -(-window.rows // tallest))  # even, so that a shared launch has few idle rows
    bands, bottom = [], window.top + window.rows
    for start in range(window.top, bottom, height):
        band = range(start, min(start + height, bottom))
        source = nearest_within(band, valid_rows)
        samples = Samples(
            first_column=(across.start - centre_column - origin[0]) * antialias + 0.5,
            first_row=(source.start - centre_row - origin[1]) * antialias + 0.5,
            columns=len(across) * antialias,
            rows=len(source) * antialias,
        )
        # A source outside the band need only lie just outside it.
        top, left = (
            max(min(source.start - start, len(band)), -1),
            max(min(across.start - window.left, window.columns), -1),
        )
        shape, source_shape = (1, len(band), window.columns), (len(source), len(across))
        bands.append(
            Cut(
                samples,
                origin,
                frame=piece_structs.frame(filled, shape, source_shape, (top, left), size, row_bytes, channels),
                element_bytes=len(source) * len(across) * size,
                band_bytes=len(band) * row_bytes,
                only_border=not (0 <= top < len(band) and 0 <= left < window.columns),
                zeros_after=row_zeros + matrix_zeros * (band.stop == bottom),
            )
        )
    return Cuts(tuple(bands), Window(down.start, across.start, len(down), len(across)))


def nearest_within(wanted: range, valid: range) -> range:
    """The valid indices among those wanted, or else the one that is nearest to them."""
    first, last = (min(max(index, valid.start), valid.stop - 1) for index in (wanted.start, wanted.stop - 1))
    return range(first, last + 1)


def _origin(indices: range, centre: float) -> int:
    return round(((indices.start + indices.stop) / 2 - centre) / ORIGIN_SPACING) * ORIGIN_SPACING
