"""Posters as PNG or TIFF, strung together from what the service has compressed."""

import math
import struct
from typing import Protocol

import numpy as np

from tilebrot import png, tiff
from tilebrot.errors import Error
from tilebrot.parts import Request, Window, windowed
from tilebrot.posters.draft import Draft, Made
from tilebrot.posters.pieces import LEAST_PIECES, begin_picture, remaining
from tilebrot.renderer import Picture, Renderer, asks_too_much
from tilebrot.spool import Spool

_LEAST_STRIP_ROWS = 16  # work-groups and filters both do badly on fewer
_MOST_STRIP_PIXELS = 2**23
_BAND = struct.Struct(">IQ")  # a strip's Adler-32 and its length


class Format(Protocol):
    def __init__(self, renderer: Renderer, picture: Picture) -> None: ...

    def piece_size(self, pixels: int) -> tuple[int, int]:
        """Rows and columns, for about so many pixels."""

    def head(self) -> bytes: ...

    def make(self, piece: Window) -> Made: ...

    def upgrade(self, parts: list[bytes]) -> Made: ...

    def finish(self, draft: Draft) -> None: ...


class Png:
    """Strips of the whole width."""

    def __init__(self, renderer: Renderer, picture: Picture) -> None:
        self._renderer, self._picture, self._whole = renderer, picture, Window.of(picture.request)

    def piece_size(self, pixels: int) -> tuple[int, int]:
        columns = self._whole.columns
        return min(max(pixels // columns, _LEAST_STRIP_ROWS), max(1, _MOST_STRIP_PIXELS // columns)), columns

    def head(self) -> bytes:
        shape = self._whole.rows, self._whole.columns, self._picture.channels
        return png.head(self._picture.sample, shape, self._picture.portable)

    def make(self, piece: Window) -> Made:
        answers = list(self._renderer.answers(self._picture.request, piece))
        bands = [png.band_in(answer.content) if part.columns == piece.columns else None for part, answer in answers]
        if not all(bands):  # pictures side by side cannot be strung
            pixels = np.empty((piece.rows, piece.columns, self._picture.channels), np.uint8)
            for part, answer in answers:
                png.decode_into(pixels[part.index_in(piece)], answer.content)
            bands = [png.band_of(pixels)]
        strung = list(filter(None, bands))
        return Made(b"".join(band.chunks for band in strung), b"".join(_BAND.pack(*band[1:]) for band in strung))

    def upgrade(self, parts: list[bytes]) -> Made:
        return Made(parts[0][_BAND.size :], parts[0][: _BAND.size])

    def finish(self, draft: Draft) -> None:
        draft.finish(png.tail(_BAND.iter_unpack(b"".join(draft.notes()))))


class Tiff:
    """Runs of tiles side by side, since a TIFF lists them row by row."""

    def __init__(self, renderer: Renderer, picture: Picture) -> None:
        self._renderer, self._picture = renderer, picture

    def piece_size(self, pixels: int) -> tuple[int, int]:
        across = math.ceil(Window.of(self._picture.request).columns / tiff.TILE)
        runs = math.ceil(across / max(1, pixels // tiff.TILE**2))
        return tiff.TILE, math.ceil(across / runs) * tiff.TILE

    def head(self) -> bytes:
        return bytes(tiff.HEADER_BYTES)

    def make(self, piece: Window) -> Made:
        request = self._picture.request
        if piece.pixels <= self._renderer.most_pixels(request):
            try:
                answer = self._renderer.send(windowed(request, piece) | {"format": "tiff"})
                return self.upgrade(tiff.tiles_in(answer.content))
            except Error as error:
                if not asks_too_much(error):
                    raise
        return self.upgrade(tiff.tiles_of(self._renderer.pixels(request, piece, self._picture.channels)))

    def upgrade(self, parts: list[bytes] | list[memoryview]) -> Made:
        return Made(b"".join(parts), struct.pack(f">{len(parts)}I", *map(len, parts)))

    def finish(self, draft: Draft) -> None:
        lengths = np.frombuffer(b"".join(draft.notes()), ">u4").tolist()
        header, directory = tiff.header_and_directory(self._picture.portable, self._picture.channels, lengths)
        draft.finish(directory, header)


def make_png(renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    _make(Png, renderer, request, spool, quiet)


def make_tiff(renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    _make(Tiff, renderer, request, spool, quiet)


def _make(kind: type[Format], renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    picture = begin_picture(renderer, request, spool)
    format, whole = kind(renderer, picture), Window.of(picture.request)
    pixels = min(renderer.most_pixels(picture.request), whole.pixels // LEAST_PIECES)
    pieces = whole.grid(*spool.settle("piece", lambda: format.piece_size(pixels)))
    with Draft.open(spool, format.head(), format.upgrade) as draft:
        for made in remaining(format.make, pieces, whole.pixels, spool, renderer.sender.jobs, quiet):
            draft.add(made)
        format.finish(draft)
    spool.publish()
