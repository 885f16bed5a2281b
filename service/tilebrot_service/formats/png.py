"""PNG from rows that the device has already filtered and deflated."""

import struct
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

from isal import isal_zlib

from tilebrot_gpu.job import Scanlines
from tilebrot_gpu.protocol.streams import ZLIB_HEAD, Stream, zlib_tail
from tilebrot_service.formats.labels import REQUEST_KEYWORD, Label

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_SUB, _UP = 1, 2  # the filters that the device uses
_BLACK_SHRINKS = 100  # times, at the least
_METRES_AN_INCH = 0.0254


def chunk(kind: bytes, data: bytes | memoryview) -> bytes:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return b"".join((len(data).to_bytes(4), kind, data, checksum.to_bytes(4)))


SRGB = chunk(b"sRGB", b"\0")  # with the perceptual intent


def header(rows: int, columns: int, channels: Literal[3, 4]) -> bytes:
    color_type = 2 if channels == 3 else 6
    return SIGNATURE + chunk(b"IHDR", struct.pack(">IIBBBBB", columns, rows, 8, color_type, 0, 0, 0)) + SRGB


def _label_chunks(label: Label) -> bytes:
    chunks = chunk(b"tEXt", f"{REQUEST_KEYWORD}\0{label.text}".encode("ascii"))
    if label.dpi:
        pixels_a_metre = round(label.dpi / _METRES_AN_INCH)
        chunks += chunk(b"pHYs", struct.pack(">IIB", pixels_a_metre, pixels_a_metre, 1))
    return chunks


END = chunk(b"IEND", b"")
STREAM_START = chunk(b"IDAT", ZLIB_HEAD)


class Deflated(NamedTuple):
    """Some rows as an IDAT chunk that ends on a byte and refers to no other, so that such chunks can be strung."""

    chunk: bytes
    adler: int
    length: int


class PngEncoder:
    def __init__(self, rows: int, columns: int, channels: Literal[3, 4]) -> None:
        self.packing = Scanlines(channels)
        self.peak_bytes = rows * (1 + columns * channels)
        self._header, self._row_bytes = header(rows, columns, channels), 1 + columns * channels

    def begin(self) -> Callable[[memoryview], Deflated]:
        return self._as_chunk

    async def assemble(self, bands: list[Deflated], label: Label | None = None) -> list[bytes]:
        head = self._header + _label_chunks(label) if label else self._header
        end = chunk(b"IDAT", zlib_tail([(band.adler, band.length) for band in bands]))
        return [head, STREAM_START, *[band.chunk for band in bands], end, END]

    def _as_chunk(self, band: memoryview) -> Deflated:
        blocks, adler, length = Stream.in_band(band)
        if len(blocks) * _BLACK_SHRINKS < length:
            black = _black(length, self._row_bytes)
            if adler == black.adler_on_device and _is_black(bytes(blocks), self._row_bytes):
                return black.smaller
        return Deflated(chunk(b"IDAT", blocks), adler, length)


class _Black(NamedTuple):
    adler_on_device: int
    smaller: Deflated


@lru_cache(maxsize=64)
def _black(length: int, row_bytes: int) -> _Black:
    """Many tiles lie wholly inside the set. With no filter below the first row, they deflate to a quarter the size."""
    rows = bytearray(length)
    rows[0] = _SUB
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    blocks = deflater.compress(rows) + deflater.flush(zlib.Z_SYNC_FLUSH)
    smaller = Deflated(chunk(b"IDAT", blocks), zlib.adler32(rows), length)
    rows[row_bytes::row_bytes] = bytes([_UP]) * (length // row_bytes - 1)
    return _Black(zlib.adler32(rows), smaller)


@lru_cache(maxsize=64)
def _is_black(blocks: bytes, row_bytes: int) -> bool:
    rows = bytearray(zlib.decompressobj(-zlib.MAX_WBITS).decompress(blocks))
    del rows[::row_bytes]
    return rows.count(0) == len(rows)
