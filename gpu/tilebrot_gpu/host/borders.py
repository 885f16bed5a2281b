"""Fills the border of a caller's matrices. Only the valid area's rim goes to the device, and the border returns."""

import math
from collections.abc import Iterator

import numpy as np

from tilebrot_gpu.host.bands import BAND_BYTES, nearest_within
from tilebrot_gpu.host.concurrency import map_bounded
from tilebrot_gpu.host.worker_supervisor import WorkerSupervisor
from tilebrot_gpu.job import BorderJob, Summary
from tilebrot_gpu.protocol import piece_structs
from tilebrot_gpu.protocol.messages import Piece

Window = tuple[slice, ...]  # one slice for each axis of the matrices
PIECES_AT_ONCE = 4


async def fill_border(job: BorderJob, worker: WorkerSupervisor) -> Summary:
    matrices, border = job.matrices.view(f"V{job.matrices.itemsize}"), job.border
    *batch, rows, columns = matrices.shape
    valid_rows, valid_columns = slice(border.top, rows - border.bottom), slice(border.left, columns - border.right)
    summary = Summary(worker.device.key, worker.device.local_size)

    async def fill(window: Window) -> None:
        target = matrices[window]
        nearest = _nearest(window[-2], valid_rows), _nearest(window[-1], valid_columns)
        source = matrices[(*window[:-2], *nearest)]
        corner = nearest[0].start - window[-2].start, nearest[1].start - window[-1].start
        *_, height, width = target.shape
        shape, size = (target.size // (height * width), height, width), target.itemsize
        frame = piece_structs.frame(border, shape, (source.shape[-2], source.shape[-1]), corner, size, width * size)
        elements = source.tobytes() if border.mode == "replicate" else b""
        band = await worker.run(
            Piece(piece_structs.NOTHING_TO_ITERATE + frame, source.nbytes, target.nbytes, elements=elements)
        )
        target[...] = np.frombuffer(band.content, target.dtype).reshape(target.shape)
        band.release()
        summary.kernel_seconds += band.done.kernel_seconds
        summary.queue_seconds = max(summary.queue_seconds, band.done.queue_seconds)

    sides = [
        (slice(0, valid_rows.start), slice(0, columns)),
        (slice(valid_rows.stop, rows), slice(0, columns)),
        (valid_rows, slice(0, valid_columns.start)),
        (valid_rows, slice(valid_columns.stop, columns)),
    ]
    every_matrix = tuple(slice(0, size) for size in batch)
    windows = (part for side in sides for part in _parts(every_matrix + side, BAND_BYTES // matrices.itemsize))
    await map_bounded(fill, windows, PIECES_AT_ONCE)
    return summary


def _nearest(span: slice, valid: slice) -> slice:
    nearest = nearest_within(range(span.start, span.stop), range(valid.start, valid.stop))
    return slice(nearest.start, nearest.stop)


def _parts(window: Window, most_elements: int) -> Iterator[Window]:
    """Halves the outermost axis that can be, until each part fits a band."""
    sizes = [span.stop - span.start for span in window]
    if math.prod(sizes) > most_elements:
        axis = next(axis for axis, size in enumerate(sizes) if size > 1)
        start, middle, stop = window[axis].start, window[axis].start + sizes[axis] // 2, window[axis].stop
        for half in slice(start, middle), slice(middle, stop):
            yield from _parts((*window[:axis], half, *window[axis + 1 :]), most_elements)
    elif math.prod(sizes):
        yield window
