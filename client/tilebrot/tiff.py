"""Tiled TIFFs: the tiles of the service's, and the tags that make a larger one of them. Pillow codes the tags."""

import io
import struct
from collections.abc import Sequence
from itertools import accumulate
from typing import IO, Any

import numpy as np
from isal import isal_zlib
from PIL import TiffImagePlugin as Tag
from PIL import TiffTags

from tilebrot.errors import Error
from tilebrot.labels import request_document, srgb_profile
from tilebrot.parts import Request, Window
from tilebrot.png import Pixels

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
HEADER_BYTES = 16  # a BigTIFF's; a classic one leaves half of them unused
MOST_CLASSIC_BYTES = 2**32

_CLASSIC_HEADER, _BIG_HEADER = struct.Struct("<4sI"), struct.Struct("<8sQ")
_DEFLATE, _RGB, _HORIZONTAL, _INCH, _UNASSOCIATED_ALPHA = 8, 2, 2, 2, 2


def _first_directory(file: IO[bytes]) -> Tag.ImageFileDirectory_v2:
    file.seek(0)
    header = file.read(HEADER_BYTES)
    directory = Tag.ImageFileDirectory_v2(header if b"+" in header[:4] else header[: _CLASSIC_HEADER.size])
    file.seek(directory.next)
    directory.load(file)
    return directory


def description_in(file: IO[bytes]) -> bytes:
    if not isinstance(description := _first_directory(file).get(Tag.IMAGEDESCRIPTION), str):
        raise Error(f"{file.name}: this TIFF carries no location")
    return description.encode("latin-1", "replace")


def tiles_in(picture: bytes) -> list[memoryview]:
    """Just as they are compressed, row by row."""
    directory = _first_directory(io.BytesIO(picture))
    places = zip(directory[Tag.TILEOFFSETS], directory[Tag.TILEBYTECOUNTS], strict=True)
    tiles = [memoryview(picture)[start : start + length] for start, length in places]
    if not all(tiles):
        raise Error("the service sent a damaged picture")
    return tiles


def tiles_of(pixels: Pixels, side: int) -> list[bytes]:
    """The tiles of one row of them."""
    rows, columns, channels = pixels.shape
    tiles = []
    for left in range(0, columns, side):
        lines = pixels[:, left : left + side].reshape(rows, -1)
        tile = np.zeros((side, side * channels), np.uint8)
        tile[:rows, :channels] = lines[:, :channels]
        np.subtract(lines[:, channels:], lines[:, :-channels], out=tile[:rows, channels : lines.shape[1]])  # predictor
        tiles.append(isal_zlib.compress(tile.data, 1))
    return tiles


def own_tags(request: Request) -> dict[int, Any]:
    """Those that say what a picture shows, in which colours and at what size."""
    tags = {Tag.IMAGEDESCRIPTION: request_document(request), Tag.SOFTWARE: "Tilebrot", Tag.ICCPROFILE: srgb_profile()}
    if "dpi" not in request:
        return tags
    dpi = float(request["dpi"])
    return tags | {Tag.X_RESOLUTION: dpi, Tag.Y_RESOLUTION: dpi, Tag.RESOLUTION_UNIT: _INCH}


def header_and_directory(request: Request, channels: int, side: int, tile_bytes: Sequence[int]) -> tuple[bytes, bytes]:
    """What goes before and after tiles of these lengths. They make a BigTIFF only if a classic one cannot hold them."""
    whole = Window.of(request)
    *offsets, end = accumulate(tile_bytes, initial=HEADER_BYTES)
    tags = own_tags(request) | {
        Tag.IMAGEWIDTH: whole.columns,
        Tag.IMAGELENGTH: whole.rows,
        Tag.BITSPERSAMPLE: (8,) * channels,
        Tag.SAMPLESPERPIXEL: channels,
        Tag.PHOTOMETRIC_INTERPRETATION: _RGB,
        Tag.COMPRESSION: _DEFLATE,
        Tag.PREDICTOR: _HORIZONTAL,
        Tag.TILEWIDTH: side,
        Tag.TILELENGTH: side,
        Tag.TILEOFFSETS: offsets,
        Tag.TILEBYTECOUNTS: tile_bytes,
    }
    if channels == 4:
        tags[Tag.EXTRASAMPLES] = _UNASSOCIATED_ALPHA
    start = end + end % 2  # a directory begins on a word
    if start + _most_directory_bytes(tags) < MOST_CLASSIC_BYTES:
        header, offset_type = _CLASSIC_HEADER.pack(b"II*\0", start), TiffTags.LONG
    else:
        header, offset_type = _BIG_HEADER.pack(b"II+\0\x08\0\0\0", start), TiffTags.LONG8
    directory = Tag.ImageFileDirectory_v2(header)
    directory.tagtype[Tag.TILEOFFSETS] = offset_type
    directory.update(tags)
    return header.ljust(HEADER_BYTES, b"\0"), bytes(start - end) + directory.tobytes(start)


def _most_directory_bytes(tags: dict[int, Any]) -> int:
    return 8 * len(tags[Tag.TILEOFFSETS]) + len(tags[Tag.IMAGEDESCRIPTION]) + len(tags[Tag.ICCPROFILE]) + 1024
