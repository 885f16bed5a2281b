"""A coarse look at a large picture, which turns `auto`, `fit` and `equalize` into numbers before it is rendered."""

import math
import struct

from tilebrot_gpu.host.bands import sampled_area
from tilebrot_gpu.job import Auto, RenderJob, Strides

GRID_SAMPLES = 2**16
LONGEST_SIDE = 2**14


def probe_of(job: RenderJob) -> RenderJob:
    """The smooth counts on a grid that the request alone fixes."""
    rows, columns = sampled_area(job)
    down = across = 1
    if not (isinstance(job.max_iterations, Auto) and job.max_iterations.every_pixel):
        stride = math.ceil(math.sqrt(rows * columns / GRID_SAMPLES))
        down, across = (min(max(stride, math.ceil(side / LONGEST_SIDE)), side) for side in (rows, columns))
    rows, columns = rows // down, columns // across
    if down > 1 and rows > 1:
        rows -= rows % 2  # a row on the real axis would stand for many, and is never decided
    return RenderJob(
        views=tuple(view.scaled(across, down) for view in job.views),
        rows=rows,
        columns=columns,
        value="smooth",
        data_type="float64",
        packing=Strides(8 * columns, 8 * columns * rows),
        max_iterations=job.max_iterations,
        inside=struct.pack("<d", math.inf),
        formula=job.formula,
        julia_constants=job.julia_constants,
    )
