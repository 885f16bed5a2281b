"""The location that a picture carries: in a PNG's text, a TIFF's description or an EXR's attributes."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, cast

from tilebrot_service.formats import png
from tilebrot_service.locations.png_text import picture_size, picture_text
from tilebrot_service.schemas.base import printable
from tilebrot_service.text_files import MOST_TEXT_BYTES

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_EXR_SIGNATURE = b"v/1\x01"
_EXR_FIRST_ATTRIBUTE = 8
_EXR_ATTRIBUTE = re.compile(rb"([^\0]{1,255})\0([^\0]{1,255})\0(.{4})", re.DOTALL)  # its name, type and length
_EXR_LOCATIONS = (png.REQUEST_KEYWORD.encode(), b"Fraktaler3", b"KallesFraktaler2+", b"KallesFraktaler")
_MOST_ATTRIBUTES = 1024


class Carried(NamedTuple):
    text: bytes
    size: tuple[int, int]  # the picture's columns and rows


def carried_by(data: memoryview) -> Carried | None:
    """None if the data is no picture. Raises `ValueError` for a picture with no location."""
    if data[: len(png.SIGNATURE)] == png.SIGNATURE:
        text = picture_text(data, png.REQUEST_KEYWORD) or picture_text(data, "Comment")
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
    import tifffile  # only here, since few services ever meet a TIFF

    try:
        with tifffile.TiffFile(cast(IO[bytes], _MemoryFile(data)), _useframes=False, is_ome=False) as file:
            page = file.pages.first
            return Carried(
                page.description[: MOST_TEXT_BYTES + 1].encode(), (int(page.imagewidth), int(page.imagelength))
            )
    except Exception as error:  # a damaged directory raises many kinds
        raise ValueError(f"the TIFF is damaged or cut short: {printable(error, 100)}") from None


class _MemoryFile(io.RawIOBase):
    """`io.BytesIO` would copy the whole upload."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._position = data, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = (0, self._position, len(self._data))[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        part = self._data[self._position : None if size < 0 else self._position + size]
        self._position += len(part)
        return bytes(part)

    def readinto(self, buffer: Any) -> int:
        part = self.read(len(target := memoryview(buffer).cast("B")))
        target[: len(part)] = part
        return len(part)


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
