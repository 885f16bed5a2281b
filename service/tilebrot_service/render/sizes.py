"""The rules for a request's sizes: its limits, and the valid area that its border leaves."""

import math

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Border, Window
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.limits import Limits

MOST_SAMPLES_IN_A_ROW = 2**20  # a device takes whole rows, and must have room for one


def count_samples(descriptor: Descriptor, matrices: int, antialias: int, limits: Limits, field: str) -> int:
    for name, side in (("rows", descriptor.rows), ("columns", descriptor.columns)):
        if side > limits.max_side:
            raise RefusedError(f"{field}.{name}", f"is {side:,} with any border; the most is {limits.max_side:,}")
    if (pixels := matrices * descriptor.rows * descriptor.columns) > limits.max_pixels:
        raise RefusedError(
            field,
            f"its rows, columns and matrices make {pixels:,} pixels; "
            f"the most is {limits.max_pixels:,}, so ask for it in parts",
        )
    if (samples := pixels * antialias**2) > limits.max_samples:
        raise RefusedError(
            "antialias", f"makes {samples:,} samples; the most is {limits.max_samples:,}, so lower it or the size"
        )
    if antialias > (most := max(1, math.isqrt(MOST_SAMPLES_IN_A_ROW // descriptor.columns))):
        raise RefusedError("antialias", f"may be at most {most} with {descriptor.columns:,} columns")
    return samples


def check_output(descriptor: Descriptor, size: int, limits: Limits) -> None:
    if size > limits.max_output_bytes:
        too_much = f"makes {size:,} bytes of output; the most is {limits.max_output_bytes:,}"
        if field := descriptor.stride_field:
            raise RefusedError(f"descriptor.{field}", f"{too_much}, so pad less or ask for it in parts")
        raise RefusedError("descriptor", f"{too_much}, so ask for fewer rows or columns, or a narrower dataType")


def valid_size(descriptor: Descriptor, border: Border) -> tuple[int, int]:
    rows, columns = descriptor.rows - border.top - border.bottom, descriptor.columns - border.left - border.right
    if rows < 1 or columns < 1:
        raise RefusedError(
            "border",
            f"leaves no valid area in {descriptor.rows} rows and {descriptor.columns} columns, which include it",
        )
    return rows, columns


def valid_area_of(descriptor: Descriptor, border: Border, window: Window | None) -> Window:
    """Counted from the output's corner. A window may show none of it."""
    rows, columns = valid_size(descriptor, border)
    shown = window or Window(0, 0, descriptor.rows, descriptor.columns)
    top, bottom = (min(max(border.top + down - shown.top, 0), shown.rows) for down in (0, rows))
    left, right = (min(max(border.left + across - shown.left, 0), shown.columns) for across in (0, columns))
    return Window(top, left, bottom - top, right - left)
