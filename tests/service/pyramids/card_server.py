"""`tilebrot`, with the IIIF validator's card of 10 x 10 coloured squares where the whole set should be."""

import struct
import sys
import zlib

import numpy as np
from iiif_validator.validator import ValidationInfo

from tilebrot_gpu.host.pool import Pool
from tilebrot_gpu.job import Scanlines, Summary
from tilebrot_service.cli.main import main
from tilebrot_service.pyramids.pyramid import Pyramid

COLORS = np.array(ValidationInfo().colorInfo, np.uint8)  # by column, then row


def squares(center, pixel, count):
    """For each pixel along an axis from -2 to 2, the square that it lies in."""
    return ((float(center) + (np.arange(count) + 0.5 - count / 2) * float(pixel) + 2) * 2.5).astype(int)


async def paint(pool, job, encode):
    [view] = job.views
    columns, rows = squares(view.re, view.pixel_width, job.columns), squares(-view.im, view.pixel_height, job.rows)
    pixels = COLORS[columns, rows[:, None]]
    if isinstance(job.packing, Scanlines):
        lines = np.insert(pixels.reshape(job.rows, -1), 0, 0, axis=1).tobytes()  # each row starts with "no filter"
        deflater = zlib.compressobj(wbits=-15)
        band = (
            struct.pack("<II", zlib.adler32(lines), len(lines))
            + deflater.compress(lines)
            + deflater.flush(zlib.Z_SYNC_FLUSH)
        )
    else:
        band = np.insert(pixels, 3, 255, axis=2).tobytes()
    return [encode(memoryview(band))], Summary("card", (1, 1))


if __name__ == "__main__":
    Pool.render = paint
    Pyramid.side = 1000
    sys.exit(main())
