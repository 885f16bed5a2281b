"""The text chunks of a PNG."""

import zlib
from itertools import islice

from tilebrot.png_chunks import chunks, content_of, is_sound
from tilebrot_service.text_files import MOST_TEXT_BYTES

_TEXT_KINDS = b"tEXt", b"zTXt", b"iTXt"
_MOST_CHUNKS = 2**20


def picture_size(data: memoryview) -> tuple[int, int]:
    """Columns and rows."""
    return int.from_bytes(data[16:20]), int.from_bytes(data[20:24])


def picture_text(data: memoryview, keyword: str) -> bytes | None:
    """The text under a keyword. An editor that saves the picture again may compress it or change its letter case."""
    wanted = keyword.lower().encode() + b"\0"
    for kind, whole in islice(chunks(data), _MOST_CHUNKS):
        if kind not in _TEXT_KINDS or bytes((chunk := content_of(whole))[: len(wanted)]).lower() != wanted:
            continue
        if not is_sound(whole):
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
