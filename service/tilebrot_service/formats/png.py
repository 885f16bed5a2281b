"""PNG from rows that the device has already filtered, so that only deflate is left."""

import json
import struct
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from isal import igzip_lib, isal_zlib

from tilebrot_gpu.job import Scanlines

SIGNATURE = b"\x89PNG\r\n\x1a\n"
REQUEST_KEYWORD = "Tilebrot"
REQUEST_VERSION = 1

_LEVEL = 1
_WINDOW_BITS = 12  # filtered rows repeat only nearby, and short distances take fewer bits
_ADLER_MODULUS = 65521
_ZLIB_HEADER = b"\x78\x01"
_LAST_BLOCK = b"\x03\x00"  # empty, and marked as final


def chunk(kind: bytes, data: bytes) -> bytes:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return b"".join((len(data).to_bytes(4), kind, data, checksum.to_bytes(4)))


def header(rows: int, columns: int, channels: Literal[3, 4]) -> bytes:
    color_type = 2 if channels == 3 else 6
    return SIGNATURE + chunk(b"IHDR", struct.pack(">IIBBBBB", columns, rows, 8, color_type, 0, 0, 0))


def request_chunk(request: Mapping[str, object]) -> bytes:
    """The chunk by which a picture can be opened again. `request` is a body for /v1/render."""
    text = json.dumps({"version": REQUEST_VERSION, "request": request}, separators=(",", ":"))
    return chunk(b"tEXt", f"{REQUEST_KEYWORD}\0{text}".encode("ascii"))


END = chunk(b"IEND", b"")
STREAM_START = chunk(b"IDAT", _ZLIB_HEADER)


class Deflated(NamedTuple):
    """Some rows as an IDAT chunk that ends on a byte and refers to no other, so that such chunks can be strung."""

    chunk: bytes
    adler: int
    length: int


def deflate_band(band: memoryview | bytes) -> Deflated:
    deflater = isal_zlib.compressobj(_LEVEL, wbits=-_WINDOW_BITS)
    data = deflater.compress(band) + deflater.flush(isal_zlib.Z_SYNC_FLUSH)
    return Deflated(chunk(b"IDAT", data), isal_zlib.adler32(band), len(band))


def stream_end(bands: Iterable[tuple[int, int]]) -> bytes:
    """The chunk that follows STREAM_START and the bands, from each band's Adler-32 and length."""
    low, high = 1, 0
    for adler, length in bands:
        high = (high + (adler >> 16) + length * (low - 1)) % _ADLER_MODULUS
        low = (low + (adler & 0xFFFF) - 1) % _ADLER_MODULUS
    return chunk(b"IDAT", _LAST_BLOCK + struct.pack(">HH", high, low))


@lru_cache(maxsize=64)
def _black(length: int) -> bytes:
    """Many tiles lie wholly inside the set, and a thorough deflate makes them a quarter of the size."""
    return chunk(b"IDAT", zlib.compress(bytes(length), 9))


class PngEncoder:
    """Its first part is the header, after which a caller may insert chunks of its own."""

    def __init__(self, rows: int, columns: int, channels: Literal[3, 4]) -> None:
        self.packing = Scanlines(channels)
        self.peak_bytes = rows * (1 + columns * channels)
        self._rows = rows
        self._header = header(rows, columns, channels)

    def begin(self) -> Callable[[memoryview], Deflated | bytes]:
        return self._encode_band

    def _encode_band(self, band: memoryview) -> Deflated | bytes:
        if len(band) < self.peak_bytes:
            return deflate_band(band)
        # The whole picture, as a tile is: one call makes the whole stream.
        stream = igzip_lib.compress(band, _LEVEL, igzip_lib.COMP_ZLIB, hist_bits=_WINDOW_BITS)
        if len(stream) * 100 < len(band) and not np.asarray(band).reshape(self._rows, -1)[:, 1:].max():
            return _black(len(band))
        return chunk(b"IDAT", stream)

    async def assemble(self, bands: list[Deflated] | list[bytes]) -> list[bytes]:
        if isinstance(bands[0], bytes):
            return [self._header, bands[0], END]
        deflated = [band for band in bands if isinstance(band, Deflated)]
        end = stream_end((band.adler, band.length) for band in deflated)
        return [self._header, STREAM_START, *(band.chunk for band in deflated), end, END]
