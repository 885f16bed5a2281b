"""Cuts one matrix of a picture into bands of whole rows. The cuts depend on the request alone."""

from functools import lru_cache
from typing import NamedTuple

from tilebrot_gpu.job import Border, Scanlines, Strides
from tilebrot_gpu.protocol import piece_structs

PIECE_SAMPLES = 9 * 2**15  # a 512 x 512 tile and a small border
BAND_BYTES = 8 * PIECE_SAMPLES


class Cut(NamedTuple):
    first_column: float  # of its samples, counted from the centre of the valid area
    first_row: float
    columns: int
    rows: int
    frame: bytes
    element_bytes: int
    band_bytes: int
    only_border: bool  # its one row of samples belongs to another cut, and is there to be repeated
    zeros_after: int


def sampled_area(rows: int, columns: int, border: Border) -> tuple[int, int]:
    """The rows and columns of the smallest area about the centre that holds every pixel to be iterated."""
    if border.mode == "extend":
        return rows + abs(border.top - border.bottom), columns + abs(border.left - border.right)
    return rows - border.top - border.bottom, columns - border.left - border.right


@lru_cache(maxsize=64)
def cut(
    rows: int, columns: int, border: Border, packing: Strides | Scanlines, element_bytes: int, antialias: int
) -> tuple[Cut, ...]:
    centre_row, centre_column = (border.top + rows - border.bottom) / 2, (border.left + columns - border.right) / 2
    filled = Border() if border.mode == "extend" else border
    top, bottom, width = filled.top, rows - filled.bottom, columns - filled.left - filled.right

    channels = row_zeros = matrix_zeros = 0
    if isinstance(packing, Scanlines):
        channels = packing.channels
        row_bytes = 1 + columns * channels
    else:
        # A stride wider than a band is nearly all zeros, which need not come from the device.
        row_bytes = packing.row_bytes if packing.row_bytes <= BAND_BYTES else columns * element_bytes
        row_zeros, matrix_zeros = packing.row_bytes - row_bytes, packing.matrix_bytes - rows * packing.row_bytes

    tallest = max(1, min(PIECE_SAMPLES // (width * antialias**2), BAND_BYTES // (row_bytes + row_zeros)))
    height = -(-rows // -(-rows // tallest))  # even, so that a shared launch has few idle rows
    cuts = []
    for start in range(0, rows, height):
        stop = min(start + height, rows)
        first, last = (min(max(row, top), bottom - 1) for row in (start, stop - 1))
        source_shape, corner = (last + 1 - first, width), (first - start, filled.left)
        shape = 1, stop - start, columns
        cuts.append(
            Cut(
                first_column=(filled.left - centre_column) * antialias + 0.5,
                first_row=(first - centre_row) * antialias + 0.5,
                columns=width * antialias,
                rows=source_shape[0] * antialias,
                frame=piece_structs.frame(filled, shape, source_shape, corner, element_bytes, row_bytes, channels),
                element_bytes=source_shape[0] * width * element_bytes,
                band_bytes=(stop - start) * row_bytes,
                only_border=not start <= first < stop,
                zeros_after=row_zeros + matrix_zeros * (stop == rows),
            )
        )
    return tuple(cuts)
