"""A picture of any size, rendered and compressed in pieces."""

import itertools
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

from tilebrot import png
from tilebrot.errors import Error, refusal
from tilebrot.own_service import LONGEST_SIDE
from tilebrot.parts import Request, Window, without
from tilebrot.renderer import Picture, Renderer
from tilebrot.spool import Spool
from tilebrot.steps import ahead, progress

TILE = 256

_LEAST_PIECES = 64  # so that even a small picture keeps a cluster busy
_LEAST_STRIP_ROWS = 16  # work-groups and filters both do badly on fewer
_MOST_STRIP_PIXELS = 2**21
_BAND = struct.Struct(">IQ")  # before each strip's chunk: its Adler-32 and its length


class _Format(NamedTuple):
    piece_size: Callable[[Window, int], tuple[int, int]]  # rows and columns, for about so many pixels
    make: Callable[[Renderer, Picture, Window], list[bytes]]
    write: Callable[[Path, Picture, Iterator[bytes]], None]


def _strip_size(area: Window, pixels: int) -> tuple[int, int]:
    rows = max(pixels // area.columns, _LEAST_STRIP_ROWS)
    return min(rows, max(1, _MOST_STRIP_PIXELS // area.columns)), area.columns


def _make_strip(renderer: Renderer, picture: Picture, strip: Window) -> list[bytes]:
    answers = list(renderer.answers(picture.request, strip))
    if not (band := png.band_in(answers[0][1].content) if len(answers) == 1 else None):
        pixels = np.empty((strip.rows, strip.columns, picture.channels), np.uint8)
        for part, answer in answers:
            png.decode_into(pixels[part.index_in(strip)], answer.content)
        band = png.band_of(pixels)
    return [_BAND.pack(band.adler, band.length) + band.chunks]


def _write_png(path: Path, picture: Picture, strips: Iterator[bytes]) -> None:
    bands, whole = [], Window.of(picture.request)
    with path.open("xb") as file:
        file.write(png.head(picture.sample, whole.rows, whole.columns, picture.portable))
        for strip in strips:
            bands.append(_BAND.unpack_from(strip))
            file.write(memoryview(strip)[_BAND.size :])
        file.write(png.tail(bands))


def _run_size(area: Window, pixels: int) -> tuple[int, int]:
    """Tiles side by side, since a TIFF lists them row by row."""
    return TILE, max(1, pixels // TILE**2) * TILE


def _make_tiles(renderer: Renderer, picture: Picture, run: Window) -> list[bytes]:
    pixels = renderer.pixels(picture.request, run, picture.channels)
    rows, columns, channels = pixels.shape
    tiles = []
    for left in range(0, columns, TILE):
        lines = pixels[:, left : left + TILE].reshape(rows, -1)
        tile = np.zeros((TILE, TILE * channels), np.uint8)
        tile[:rows, :channels] = lines[:, :channels]
        np.subtract(lines[:, channels:], lines[:, :-channels], out=tile[:rows, channels : lines.shape[1]])  # predictor
        tiles.append(isal_zlib.compress(tile.data, 1))
    return tiles


def _write_tiff(path: Path, picture: Picture, tiles: Iterator[bytes]) -> None:
    import tifffile  # slow to import

    tifffile.imwrite(
        path,
        tiles,
        bigtiff=True,
        shape=(*Window.of(picture.request)[2:], picture.channels),
        dtype=np.uint8,
        photometric="rgb",
        extrasamples=["unassalpha"] if picture.channels == 4 else None,
        tile=(TILE, TILE),
        compression="zlib",
        predictor="horizontal",
        software="Tilebrot",
        metadata=None,
    )


_TIFF = _Format(_run_size, _make_tiles, _write_tiff)
_FORMATS = {".png": _Format(_strip_size, _make_strip, _write_png), ".tif": _TIFF, ".tiff": _TIFF}


def make_poster(renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    if not (format := _FORMATS.get(spool.result.suffix.lower())):
        raise Error(f"the name {spool.result} must end in .png, .tif or .tiff")
    request = without(request, "window")
    whole = Window.of(request)
    if max(whole.rows, whole.columns) > LONGEST_SIDE:
        raise refusal("descriptor", f"a side may have at most {LONGEST_SIDE:,} pixels")
    checked = renderer.check(request)
    spool.begin(without(checked.request, "device"))
    picture = checked.settled(spool.settle("pinned", lambda: renderer.settle(request)))
    pixels = min(renderer.most_pixels(picture.request), whole.pixels // _LEAST_PIECES)
    pieces = whole.grid(*spool.settle("piece", lambda: format.piece_size(whole, pixels)))
    done = sum(piece.pixels for piece in itertools.islice(pieces, spool.steps_done))

    def make(piece: Window) -> tuple[Window, list[bytes]]:
        return piece, format.make(renderer, picture, piece)

    with progress(spool.result.name, "px", whole.pixels, done, quiet) as bar:
        for piece, parts in ahead(make, pieces, renderer.sender.jobs):
            spool.add_step(parts)
            bar.update(piece.pixels)
    spool.publish(lambda path: format.write(path, picture, spool.parts()))
