"""PNG and TIFF, whose streams come from the device, against the raw colours and strict decoders."""

import io
import zlib

import numpy as np
import pytest
import tifffile

from tests.support.server import as_array

SEAHORSE = {"re": "-0.7453", "im": "0.1127", "span": "0.02"}
CASES = {
    "one pixel": (1, 1, {}),
    "one row": (1, 3001, {}),
    "one column": (3001, 1, {}),
    "several bands": (701, 999, {"shading": "relief"}),
    "transparent": (257, 300, {"insideValue": "10203040"}),
    "antialiased": (260, 270, {"antialias": 3}),
    "constant border": (300, 520, {"border": {"mode": "constant", "size": 21, "value": "ff000080"}}),
    "replicated border": (600, 600, {"border": {"mode": "replicate", "size": 270}}),
    "black": (200, 300, {"maxIterations": 2}),
    "window": (9000, 9000, {"window": {"top": 4100, "left": 5003, "rows": 300, "columns": 513}}),
}


def chunks_of(png):
    assert png.startswith(b"\x89PNG\r\n\x1a\n")
    place = 8
    while place < len(png):
        end = place + 8 + int.from_bytes(png[place : place + 4])
        assert zlib.crc32(png[place + 4 : end]) == int.from_bytes(png[end : end + 4])
        yield png[place + 4 : place + 8], png[place + 8 : end]
        place = end + 4


def three_ways(server, case):
    rows, columns, fields = CASES[case]
    return (
        server.render(
            SEAHORSE, rows, columns, value="color", format=format, **{"maxIterations": 300} | fields
        ).raise_for_status()
        for format in ("npy", "png", "tiff")
    )


@pytest.mark.parametrize("case", CASES)
def test_both_formats_hold_the_raw_colors(server, case):
    raw, png, tiff = three_ways(server, case)
    colors = as_array(raw)
    head, *blocks, tail = (content for kind, content in chunks_of(png.content) if kind == b"IDAT")
    assert (head, tail[:2], len(tail)) == (b"\x78\x01", b"\x03\x00", 6)
    assert zlib.decompress(b"".join([head, *blocks, tail]))[0] == 1  # the top row needs none above it
    assert np.array_equal(as_array(png), colors)

    assert tiff.headers["content-type"] == "image/tiff"
    assert np.array_equal(as_array(tiff), colors)
    assert tiff.headers["x-undecided-pixels"] == raw.headers["x-undecided-pixels"]
    page = tifffile.TiffFile(io.BytesIO(tiff.content)).pages.first
    for start, size in zip(page.dataoffsets, page.databytecounts, strict=True):
        assert len(zlib.decompress(tiff.content[start : start + size])) == 256 * 256 * page.samplesperpixel
