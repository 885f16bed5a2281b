"""A picture of any size, rendered and compressed in pieces."""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from isal import isal_zlib

from tilebrot_service.formats import png
from tilebrot_service.offline import JobError
from tilebrot_service.offline.client import Client
from tilebrot_service.offline.scene import Area, Scene
from tilebrot_service.offline.spool import Spool
from tilebrot_service.offline.steps import ahead, progress
from tilebrot_service.render.admission import LIGHT_SAMPLES

TILE = 256

_LEAST_PIECES = 64  # so that even a small picture keeps a cluster busy
_LEAST_STRIP_ROWS = 16  # work-groups and filters both do badly on fewer
_MOST_STRIP_PIXELS = 2**21
_BAND = struct.Struct(">IQ")  # before each strip's chunk: its Adler-32 and its length


class _Format(NamedTuple):
    piece_size: Callable[[Area, int], tuple[int, int]]  # rows and columns, for about so many pixels
    make: Callable[[Client, Area, Scene], list[bytes]]
    write: Callable[[Path, Scene, Iterator[bytes]], None]


def _strip_size(area: Area, pixels: int) -> tuple[int, int]:
    rows = max(pixels // area.columns, _LEAST_STRIP_ROWS)
    return min(rows, max(1, _MOST_STRIP_PIXELS // area.columns)), area.columns


def _make_strip(client: Client, strip: Area, scene: Scene) -> list[bytes]:
    band = client.band(strip, scene.fields, scene.channels)
    return [_BAND.pack(band.adler, band.length) + band.chunk]


def _write_png(path: Path, scene: Scene, strips: Iterator[bytes]) -> None:
    bands = []
    with path.open("xb") as file:
        file.write(png.header(scene.area.rows, scene.area.columns, scene.channels))
        file.write(png.request_chunk(scene.portable_request) + png.STREAM_START)
        for strip in strips:
            bands.append(_BAND.unpack_from(strip))
            file.write(memoryview(strip)[_BAND.size :])
        file.write(png.stream_end(bands) + png.END)


def _run_size(area: Area, pixels: int) -> tuple[int, int]:
    """Tiles side by side, since a TIFF lists them row by row."""
    return TILE, max(1, pixels // TILE**2) * TILE


def _make_tiles(client: Client, run: Area, scene: Scene) -> list[bytes]:
    pixels = client.pixels(run, scene.fields, scene.channels)
    rows, columns, channels = pixels.shape
    tiles = []
    for left in range(0, columns, TILE):
        lines = pixels[:, left : left + TILE].reshape(rows, -1)
        tile = np.zeros((TILE, TILE * channels), np.uint8)
        tile[:rows, :channels] = lines[:, :channels]
        np.subtract(lines[:, channels:], lines[:, :-channels], out=tile[:rows, channels : lines.shape[1]])  # predictor
        tiles.append(isal_zlib.compress(tile.data, 1))
    return tiles


def _write_tiff(path: Path, scene: Scene, tiles: Iterator[bytes]) -> None:
    import tifffile  # slow to import

    tifffile.imwrite(
        path,
        tiles,
        bigtiff=True,
        shape=(scene.area.rows, scene.area.columns, scene.channels),
        dtype=np.uint8,
        photometric="rgb",
        extrasamples=["unassalpha"] if scene.channels == 4 else None,
        tile=(TILE, TILE),
        compression="zlib",
        predictor="horizontal",
        software="Tilebrot",
        metadata=None,
    )


_TIFF = _Format(_run_size, _make_tiles, _write_tiff)
_FORMATS = {".png": _Format(_strip_size, _make_strip, _write_png), ".tif": _TIFF, ".tiff": _TIFF}


class Poster:
    def __init__(self, scene: Scene, result: Path) -> None:
        if result.suffix.lower() not in _FORMATS:
            raise JobError(f"the name {result} must end in .png, .tif or .tiff")
        self._scene = scene
        self._result = result
        self._format = _FORMATS[result.suffix.lower()]

    @property
    def job(self) -> dict[str, Any]:
        return self._scene.portable_request

    def make(self, spool: Spool, client: Client, quiet: bool) -> None:
        area = self._scene.area
        pinned = spool.settle("pinned", lambda: client.pin(area, self._scene.fields))
        scene = Scene.read(self._scene.request | pinned)
        rows, columns = spool.settle("piece", self._piece_size)
        across = -(-area.columns // columns)

        def do_step(step: int) -> list[bytes]:
            piece = area.part(step // across * rows, step % across * columns, rows, columns)
            return self._format.make(client, piece, scene)

        steps = range(spool.steps_done, across * -(-area.rows // rows))
        total = area.rows * area.columns
        done = total * steps.start // steps.stop
        with progress(self._result.name, "px", total, done, quiet) as bar:
            for step, parts in enumerate(ahead(do_step, steps, client.jobs), steps.start + 1):
                spool.add_step(parts)
                bar.update(total * step // steps.stop - bar.n)
        spool.publish(lambda path: self._format.write(path, scene, spool.parts()))

    def _piece_size(self) -> tuple[int, int]:
        area = self._scene.area
        most = LIGHT_SAMPLES // self._scene.fields.get("antialias", 1) ** 2
        return self._format.piece_size(area, min(most, area.rows * area.columns // _LEAST_PIECES))
