"""Small jobs that look at a picture, to turn `auto`, `fit` and `equalize` into numbers. The request fixes them."""

import math
import struct
from collections.abc import Sequence

import numpy as np
from gmpy2 import mpq

from tilebrot_gpu.host.bands import PIECE_SAMPLES, sampled_area
from tilebrot_gpu.job import Auto, Border, Formula, RenderJob, Strides, element_bytes
from tilebrot_gpu.view import View

GRID_SAMPLES = 2**16
LONGEST_SIDE = 2**14

# Scouts lie on grids that are shifted against each other, so that no upright or level line falls between them all.
SCOUT_GRIDS, SCOUTS_A_SIDE = 16, 8
SCOUTS = SCOUT_GRIDS * SCOUTS_A_SIDE**2
SCOUT_SCATTER = 7  # grid k is shifted right by k sixteenths of a cell, and down by this many times as much


def probe_of(job: RenderJob) -> RenderJob:
    """The smooth counts on a coarse grid."""
    rows, columns = sampled_area(job)
    stride = math.ceil(math.sqrt(rows * columns / GRID_SAMPLES))
    down, across = (min(max(stride, math.ceil(side / LONGEST_SIDE)), side) for side in (rows, columns))
    rows, columns = rows // down, columns // across
    if down > 1 and rows > 1:
        rows -= rows % 2  # a row on the real axis would stand for many, and is never decided
    views = tuple(view.scaled(across, down) for view in job.views)
    probe = _smooth_counts(views, rows, columns, job.max_iterations, job.formula)
    return probe._replace(julia_constants=job.julia_constants)


def decides_its_own_limit(job: RenderJob) -> bool:
    """Whether `auto` looks at every sample of the whole picture, rather than at its probe."""
    rows, columns = _iterated_area(job)
    every_pixel = isinstance(job.max_iterations, Auto) and job.max_iterations.every_pixel
    return every_pixel or (len(job.views) == 1 and rows * columns * job.antialias**2 <= PIECE_SAMPLES)


def in_one_piece(job: RenderJob) -> RenderJob:
    """Every sample of a small picture, whatever its window, padding and filled border."""
    rows, columns = _iterated_area(job)
    row_bytes = columns * element_bytes(job.data_type)
    return job._replace(
        rows=rows,
        columns=columns,
        packing=Strides(row_bytes, rows * row_bytes),
        border=job.border if job.border.mode == "extend" else Border(),
        window=None,
    )


def scouts_of(job: RenderJob, view: View, formula: Formula, limit: int) -> RenderJob:
    """The smooth counts of SCOUTS points, spread evenly over one matrix."""
    rows, columns = sampled_area(job)
    grid = view.scaled(mpq(columns, SCOUTS_A_SIDE), mpq(rows, SCOUTS_A_SIDE))
    shifts = [mpq(2 * k + 1 - SCOUT_GRIDS, 2 * SCOUT_GRIDS) for k in range(SCOUT_GRIDS)]
    views = tuple(grid.moved(shifts[k], shifts[k * SCOUT_SCATTER % SCOUT_GRIDS]) for k in range(SCOUT_GRIDS))
    return _smooth_counts(views, SCOUTS_A_SIDE, SCOUTS_A_SIDE, limit, formula)


def escapes_in(bands: Sequence[bytes]) -> list[int]:
    """The counts of the scouts that escaped, least first."""
    smooth = np.frombuffer(b"".join(bands), "<f8")
    return sorted(map(int, smooth[np.isfinite(smooth)]))


def _iterated_area(job: RenderJob) -> tuple[int, int]:
    return (job.rows, job.columns) if job.border.mode == "extend" else sampled_area(job)


def _smooth_counts(views: tuple[View, ...], rows: int, columns: int, limit: int | Auto, formula: Formula) -> RenderJob:
    packing = Strides(8 * columns, 8 * columns * rows)
    return RenderJob(views, rows, columns, "smooth", "float64", packing, limit, struct.pack("<d", math.inf), formula)
