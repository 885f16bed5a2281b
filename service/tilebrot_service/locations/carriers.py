"""The location that a picture carries: in a PNG's text, a TIFF's description or an EXR's attributes."""

import re
import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tilebrot import png_chunks
from tilebrot_service.formats.labels import REQUEST_KEYWORD
from tilebrot_service.locations.png_text import picture_size, picture_text
from tilebrot_service.text_files import MOST_TEXT_BYTES

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_WIDTH, _TIFF_LENGTH, _TIFF_DESCRIPTION = 256, 257, 270
_TIFF_ITEM_BYTES = {3: 2, 4: 4, 16: 8}  # for the types of whole numbers
_EXR_SIGNATURE = b"v/1\x01"
_EXR_FIRST_ATTRIBUTE = 8
_EXR_ATTRIBUTE = re.compile(rb"([^\0]{1,255})\0([^\0]{1,255})\0(.{4})", re.DOTALL)  # its name, type and length
_EXR_LOCATIONS = (REQUEST_KEYWORD.encode(), b"Fraktaler3", b"KallesFraktaler2+", b"KallesFraktaler")
_MOST_ATTRIBUTES = 1024


class Carried(NamedTuple):
    text: bytes
    size: tuple[int, int]  # the picture's columns and rows


def carried_by(data: memoryview) -> Carried | None:
    """None if the data is no picture. Raises `ValueError` for a picture with no location."""
    if data[: len(png_chunks.SIGNATURE)] == png_chunks.SIGNATURE:
        text = picture_text(data, REQUEST_KEYWORD) or picture_text(data, "Comment")
        kind, size = "PNG", picture_size(data)
    elif data[:4] in _TIFF_SIGNATURES:
        kind, (text, size) = "TIFF", _in_tiff(data)
    elif data[:4] == _EXR_SIGNATURE:
        kind, (text, size) = "EXR", _in_exr(data)
    else:
        return None
    if not text:
        raise ValueError(f"this {kind} carries no location; editors and web sites often strip it, so try the original")
    return Carried(text, size)


def _in_tiff(data: memoryview) -> Carried:
    """Only three tags are read. A library would load others too, of any size that an upload claims for them."""
    try:
        tags = dict(_tiff_tags(data))
    except (struct.error, OverflowError):
        raise ValueError("the TIFF is damaged or cut short") from None
    columns, rows = (tags.get(tag, memoryview(b""))[:8] for tag in (_TIFF_WIDTH, _TIFF_LENGTH))
    order: Literal["little", "big"] = "little" if bytes(data[:2]) == b"II" else "big"
    text = bytes(tags.get(_TIFF_DESCRIPTION, b"")[: MOST_TEXT_BYTES + 1]).rstrip(b"\0")
    return Carried(text, (int.from_bytes(columns, order), int.from_bytes(rows, order)))


def _tiff_tags(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The number and the bytes of each tag of the first picture, last first, so that the first of twins counts."""
    order, big = "<" if bytes(data[:2]) == b"II" else ">", b"+" in bytes(data[2:4])
    word = struct.Struct(order + ("Q" if big else "I"))
    count = struct.Struct(order + ("Q" if big else "H"))
    entry = struct.Struct(f"{order}HH{word.format[1] * 2}")  # its number, type, length, and value or the value's place
    [directory] = word.unpack_from(data, word.size)
    for index in reversed(range(min(count.unpack_from(data, directory)[0], _MOST_ATTRIBUTES))):
        position = directory + count.size + index * entry.size
        tag, kind, length, start = entry.unpack_from(data, position)
        if (size := length * _TIFF_ITEM_BYTES.get(kind, 1)) <= word.size:
            start = position + entry.size - word.size
        yield tag, data[start : start + size]


def _in_exr(data: memoryview) -> Carried:
    """Its header is so plain that reading it needs no library, which is an extra."""
    attributes = dict(_exr_attributes(data))
    text = next((attributes[name] for name in _EXR_LOCATIONS if name in attributes), b"")
    corners = attributes.get(b"displayWindow", b"")
    left, top, right, bottom = (int.from_bytes(corners[at : at + 4], "little", signed=True) for at in range(0, 16, 4))
    return Carried(bytes(text[: MOST_TEXT_BYTES + 1]), (right - left + 1, bottom - top + 1))


def _exr_attributes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    position = _EXR_FIRST_ATTRIBUTE
    for _ in range(_MOST_ATTRIBUTES):
        if not (head := _EXR_ATTRIBUTE.match(data, position)):
            return
        position = head.end() + int.from_bytes(head[3], "little")
        if position > len(data):
            raise ValueError("the EXR's header is damaged or cut short")
        yield head[1], data[head.end() : position]
