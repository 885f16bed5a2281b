"""PNG from rows that the device has already filtered and deflated."""

import struct
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

from tilebrot.png_chunks import STREAM_START, SUB, UP, Band, chunk, header, tail
from tilebrot_gpu.job import Scanlines
from tilebrot_gpu.protocol.streams import Stream
from tilebrot_service.formats.base import Parts
from tilebrot_service.formats.labels import REQUEST_KEYWORD, Label

_BLACK_SHRINKS = 100  # times, at the least
_METRES_AN_INCH = 0.0254
_SRGB = chunk(b"sRGB", b"\0")  # with the perceptual intent


def _label_chunks(label: Label) -> bytes:
    chunks = chunk(b"tEXt", f"{REQUEST_KEYWORD}\0{label.text}".encode("ascii"))
    if label.dpi:
        pixels_a_metre = round(label.dpi / _METRES_AN_INCH)
        chunks += chunk(b"pHYs", struct.pack(">IIB", pixels_a_metre, pixels_a_metre, 1))
    return chunks


class PngEncoder:
    def __init__(self, rows: int, columns: int, channels: Literal[3, 4]) -> None:
        self.packing = Scanlines(channels)
        self.peak_bytes = rows * (1 + columns * channels)
        self._header, self._row_bytes = header(rows, columns, channels) + _SRGB, 1 + columns * channels

    def begin(self) -> Callable[[memoryview], Band]:
        return self._as_chunk

    async def assemble(self, bands: list[Band], label: Label | None = None) -> Parts:
        head = self._header + _label_chunks(label) if label else self._header
        return [head, STREAM_START, *[band.chunks for band in bands], tail([band[1:] for band in bands])]

    def _as_chunk(self, band: memoryview) -> Band:
        blocks, adler, length = Stream.in_band(band)
        if len(blocks) * _BLACK_SHRINKS < length:
            black = _black(length, self._row_bytes)
            if adler == black.adler_on_device and _is_black(bytes(blocks), self._row_bytes):
                return black.smaller
        return Band(chunk(b"IDAT", blocks), adler, length)


class _Black(NamedTuple):
    adler_on_device: int
    smaller: Band


@lru_cache(maxsize=64)
def _black(length: int, row_bytes: int) -> _Black:
    """Many tiles lie wholly inside the set. With no filter below the first row, they deflate to a quarter the size."""
    rows = bytearray(length)
    rows[0] = SUB
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    blocks = deflater.compress(rows) + deflater.flush(zlib.Z_SYNC_FLUSH)
    smaller = Band(chunk(b"IDAT", blocks), zlib.adler32(rows), length)
    rows[row_bytes::row_bytes] = bytes([UP]) * (length // row_bytes - 1)
    return _Black(zlib.adler32(rows), smaller)


@lru_cache(maxsize=64)
def _is_black(blocks: bytes, row_bytes: int) -> bool:
    rows = bytearray(zlib.decompressobj(-zlib.MAX_WBITS).decompress(blocks))
    del rows[::row_bytes]
    return rows.count(0) == len(rows)
