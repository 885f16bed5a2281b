"""The text chunks of a PNG."""

import struct
import zlib
from collections.abc import Iterator

from tilebrot_service.formats.png import SIGNATURE
from tilebrot_service.text_files import MOST_TEXT_BYTES

_CHUNK_HEAD = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4
_MOST_CHUNKS = 2**20


def picture_size(data: memoryview) -> tuple[int, int]:
    """Columns and rows."""
    return int.from_bytes(data[16:20]), int.from_bytes(data[20:24])


def picture_text(data: memoryview, keyword: str) -> bytes | None:
    """The text under a keyword. An editor that saves the picture again may compress it or change its letter case."""
    wanted = keyword.lower().encode() + b"\0"
    for kind, chunk, checksum in chunks(data, {b"tEXt", b"zTXt", b"iTXt"}):
        if bytes(chunk[: len(wanted)]).lower() != wanted:
            continue
        if zlib.crc32(chunk, zlib.crc32(kind)) != checksum:
            raise ValueError(f"the PNG's {keyword} text is damaged or cut short")
        if len(chunk) > MOST_TEXT_BYTES:
            raise _too_long(keyword)
        text = bytes(chunk[len(wanted) :])
        if kind == b"zTXt":
            return _inflate(text[1:], keyword)
        if kind == b"iTXt":  # a flag for compression and its method, then a language and a translated keyword
            international = text[2:].split(b"\0", 2)[-1]
            return _inflate(international, keyword) if any(text[:1]) else international
        return text
    return None


def chunks(data: memoryview, kinds: set[bytes]) -> Iterator[tuple[bytes, memoryview, int]]:
    """The kind, the content and the stated checksum of each chunk of these kinds."""
    position = len(SIGNATURE)
    for _ in range(_MOST_CHUNKS):
        if position + _CHUNK_HEAD.size > len(data):
            return
        length, kind = _CHUNK_HEAD.unpack_from(data, position)
        start = position + _CHUNK_HEAD.size
        position = start + length + _CHECKSUM_BYTES
        if kind in kinds:
            yield kind, data[start : start + length], int.from_bytes(data[start + length : position])


def _inflate(data: bytes, keyword: str) -> bytes:
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(data, MOST_TEXT_BYTES)
    except zlib.error as error:
        raise ValueError(f"the PNG's {keyword} text is damaged: {error}") from None
    if inflater.unconsumed_tail:
        raise _too_long(keyword)
    return text


def _too_long(keyword: str) -> ValueError:
    return ValueError(f"the PNG's {keyword} text has over {MOST_TEXT_BYTES:,} bytes")
