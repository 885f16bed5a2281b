"""PNG's chunks, and the zlib stream that runs through them. The service writes its own files with these too."""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from isal import isal_zlib

SIGNATURE = b"\x89PNG\r\n\x1a\n"
SUB, UP = 1, 2  # the filters: a row is given against its left, or against the row above
ZLIB_HEAD = b"\x78\x01"
EMPTY_LAST_BLOCK = b"\x03\x00"

_CHUNK_HEAD = struct.Struct(">I4s")
_HEADER = struct.Struct(">IIBB3x")  # columns, rows, bits in a channel and the colour type
_CHECKSUM_BYTES = 4
_RGB, _RGBA = 2, 6
_ADLER_MODULUS = 65521


class Band(NamedTuple):
    """Some rows as IDAT chunks that end on a byte and refer to no others, so that bands can be strung."""

    chunks: bytes | memoryview
    adler: int
    length: int  # inflated


def chunk(kind: bytes, data: bytes | memoryview) -> bytes:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return b"".join((_CHUNK_HEAD.pack(len(data), kind), data, checksum.to_bytes(_CHECKSUM_BYTES)))


STREAM_START, END = chunk(b"IDAT", ZLIB_HEAD), chunk(b"IEND", b"")


def header(rows: int, columns: int, channels: int) -> bytes:
    return SIGNATURE + chunk(b"IHDR", _HEADER.pack(columns, rows, 8, _RGBA if channels == 4 else _RGB))


def shape_of(picture: bytes | memoryview) -> tuple[int, int, int]:
    """Rows, columns and channels."""
    columns, rows, _, color_type = _HEADER.unpack_from(picture, len(SIGNATURE) + _CHUNK_HEAD.size)
    return rows, columns, 4 if color_type == _RGBA else 3


def zlib_tail(streams: Iterable[tuple[int, int]]) -> bytes:
    """What must follow ZLIB_HEAD and some streams' blocks, from each one's Adler-32 and length."""
    low, high = 1, 0
    for adler, length in streams:
        high = (high + (adler >> 16) + length * (low - 1)) % _ADLER_MODULUS
        low = (low + (adler & 0xFFFF) - 1) % _ADLER_MODULUS
    return EMPTY_LAST_BLOCK + (high << 16 | low).to_bytes(4)


def tail(bands: Iterable[tuple[int, int]]) -> bytes:
    """All that goes after the bands, from each one's Adler-32 and length."""
    return chunk(b"IDAT", zlib_tail(bands)) + END


def chunks(picture: bytes | memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's kind, and all its bytes."""
    rest = memoryview(picture)[len(SIGNATURE) :]
    while len(rest) >= _CHUNK_HEAD.size:
        length, kind = _CHUNK_HEAD.unpack_from(rest)
        end = _CHUNK_HEAD.size + length + _CHECKSUM_BYTES
        yield kind, rest[:end]
        rest = rest[end:]


def content_of(whole_chunk: memoryview) -> memoryview:
    return whole_chunk[_CHUNK_HEAD.size : -_CHECKSUM_BYTES]


def is_sound(whole_chunk: memoryview) -> bool:
    """Its checksum covers its kind and its content."""
    return isal_zlib.crc32(whole_chunk[4:-_CHECKSUM_BYTES]) == int.from_bytes(whole_chunk[-_CHECKSUM_BYTES:])
