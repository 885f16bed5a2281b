"""Posters as PNG or TIFF, strung together from what the service has compressed."""

import math
import struct
from typing import Protocol

import numpy as np

from tilebrot import png, png_chunks, tiff
from tilebrot.errors import Error
from tilebrot.parts import Request, Window, windowed
from tilebrot.posters.draft import Draft, Made
from tilebrot.posters.pieces import LEAST_PIECES, begin_picture, remaining
from tilebrot.renderer import Picture, Renderer, asks_too_much
from tilebrot.spool import Spool

_LEAST_STRIP_ROWS = 16  # work-groups and filters both do badly on fewer
_LARGE_PIECE_PIXELS = 2**21
_PIXELS_AT_ONCE = 2**26  # in large pieces. These keep any device busy, and more would only take memory
_SMALL_TILE, _LARGE_TILE = 256, 512
_MOST_PIXELS_IN_SMALL_TILES = 2**28
_BAND = struct.Struct(">IQ")  # a strip's Adler-32 and its length


class Format(Protocol):
    def __init__(self, renderer: Renderer, picture: Picture, piece_rows: int) -> None: ...

    @staticmethod
    def piece_size(whole: Window, pixels: int) -> tuple[int, int]:
        """Rows and columns, for about so many pixels."""

    def head(self) -> bytes: ...

    def make(self, piece: Window) -> Made: ...

    def from_parts(self, parts: list[bytes]) -> Made:
        """From a step as version 1 of the spool kept it."""

    def finish(self, draft: Draft) -> None: ...


class Png:
    """Strips of the whole width."""

    def __init__(self, renderer: Renderer, picture: Picture, piece_rows: int) -> None:
        self._renderer, self._picture, self._whole = renderer, picture, Window.of(picture.request)

    @staticmethod
    def piece_size(whole: Window, pixels: int) -> tuple[int, int]:
        columns = whole.columns
        return max(pixels // columns, min(_LEAST_STRIP_ROWS, _LARGE_PIECE_PIXELS // columns)), columns

    def head(self) -> bytes:
        shape = self._whole.rows, self._whole.columns, self._picture.channels
        return png.head(self._picture.sample, shape, self._picture.portable)

    def make(self, piece: Window) -> Made:
        answers = list(self._renderer.answers(self._picture.request, piece))
        if all(part.columns == piece.columns for part, _ in answers):
            bands = [png.band_in(answer.content) for _, answer in answers]
        else:  # pictures side by side cannot be strung
            pixels = np.empty((piece.rows, piece.columns, self._picture.channels), np.uint8)
            for part, answer in answers:
                png.decode_into(pixels[part.index_in(piece)], answer.content)
            bands = [png.band_of(pixels)]
        return Made(b"".join(band.chunks for band in bands), b"".join(_BAND.pack(*band[1:]) for band in bands))

    def from_parts(self, parts: list[bytes]) -> Made:
        return Made(parts[0][_BAND.size :], parts[0][: _BAND.size])

    def finish(self, draft: Draft) -> None:
        draft.finish(png_chunks.tail(_BAND.iter_unpack(b"".join(draft.notes()))))


class Tiff:
    """Runs of tiles side by side, since a TIFF lists them row by row."""

    def __init__(self, renderer: Renderer, picture: Picture, piece_rows: int) -> None:
        self._renderer, self._picture, self._side = renderer, picture, piece_rows

    @staticmethod
    def piece_size(whole: Window, pixels: int) -> tuple[int, int]:
        # Each tile costs the service some Python, which on a GPU is what bounds a vast poster.
        side = _LARGE_TILE if whole.pixels > _MOST_PIXELS_IN_SMALL_TILES else _SMALL_TILE
        across = math.ceil(whole.columns / side)
        runs = math.ceil(across / max(1, pixels // side**2))
        return side, math.ceil(across / runs) * side

    def head(self) -> bytes:
        return bytes(tiff.HEADER_BYTES)

    def make(self, piece: Window) -> Made:
        request = self._picture.request
        if piece.pixels <= self._renderer.most_pixels(request):
            try:
                answer = self._renderer.send(windowed(request, piece) | {"format": "tiff", "tileSize": self._side})
                return self.from_parts(tiff.tiles_in(answer.content))
            except Error as error:
                if not asks_too_much(error):
                    raise
        pixels = self._renderer.pixels(request, piece, self._picture.channels)
        return self.from_parts(tiff.tiles_of(pixels, self._side))

    def from_parts(self, parts: list[bytes] | list[memoryview]) -> Made:
        return Made(b"".join(parts), struct.pack(f">{len(parts)}I", *map(len, parts)))

    def finish(self, draft: Draft) -> None:
        lengths = np.frombuffer(b"".join(draft.notes()), ">u4").tolist()
        header, directory = tiff.header_and_directory(
            self._picture.portable, self._picture.channels, self._side, lengths
        )
        draft.finish(directory, header)


def make_png(renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    _make(Png, renderer, request, spool, quiet)


def make_tiff(renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    _make(Tiff, renderer, request, spool, quiet)


def _make(kind: type[Format], renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    picture = begin_picture(renderer, request, spool)
    whole = Window.of(picture.request)
    pixels = min(renderer.most_pixels(picture.request), whole.pixels // LEAST_PIECES)
    rows, columns = spool.settle("piece", lambda: kind.piece_size(whole, pixels))
    format = kind(renderer, picture, rows)
    pieces, threads = whole.grid(rows, columns), renderer.sender.jobs
    if rows * columns > _LARGE_PIECE_PIXELS:
        threads = min(threads, _PIXELS_AT_ONCE // (rows * columns))
    with Draft.open(spool, format.head(), format.from_parts) as draft:
        for made in remaining(format.make, pieces, whole.pixels, spool, threads, quiet):
            draft.add(made)
        format.finish(draft)
    spool.publish()
