"""PMTiles: one file of map tiles. The picture starts at the top left corner of the map."""

import math
from pathlib import Path

import numpy as np
from pmtiles.tile import Compression, TileType, zxy_to_tileid
from pmtiles.writer import write

from tilebrot import png, png_chunks
from tilebrot.labels import request_document
from tilebrot.parts import Request
from tilebrot.posters.pyramid import TILE, Pyramid
from tilebrot.renderer import Renderer
from tilebrot.spool import Spool

_OPAQUE = 255
_PER_DEGREE = 10**7  # the header's unit


def make_pmtiles(renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    pyramid = Pyramid(renderer, request, spool)
    pyramid.render(quiet)
    spool.publish(lambda path: _write(pyramid, path, spool.result.stem))


def _write(pyramid: Pyramid, path: Path, name: str) -> None:
    last_zoom = (max(pyramid.grid(0)) - 1).bit_length()
    with write(path) as archive:
        for zoom in range(last_zoom + 1):
            tiles = {zxy_to_tileid(zoom, tile.column, tile.row): tile for tile in pyramid.tiles(last_zoom - zoom)}
            for number in sorted(tiles):
                archive.write_tile(number, _square(pyramid.read(tiles[number]), pyramid.picture.sample))
        metadata = {"name": name, "format": "png", "tilebrot": request_document(pyramid.picture.portable)}
        archive.finalize(_header(pyramid, TILE << last_zoom), metadata)


def _square(tile: bytes, sample: bytes) -> bytes:
    """A map stretches every tile to one size, so those at the picture's edges get clear margins."""
    rows, columns, channels = png_chunks.shape_of(tile)
    if rows == columns == TILE:
        return tile
    pixels = np.zeros((TILE, TILE, 4), np.uint8)
    pixels[:rows, :columns] = _OPAQUE
    pixels[:rows, :columns, :channels] = png.decode(tile)
    return b"".join(png.encode(pixels, sample))


def _header(pyramid: Pyramid, map_side: int) -> dict[str, object]:
    """With the bounds that the picture has on a web map, by which viewers find it."""
    across, down = pyramid.whole.columns / map_side, pyramid.whole.rows / map_side
    bounds = {"min_lon": -180, "max_lon": 360 * across - 180, "min_lat": _latitude(down), "max_lat": _latitude(0)}
    bounds |= {"center_lon": 180 * across - 180, "center_lat": _latitude(down / 2)}
    degrees = {f"{name}_e7": round(value * _PER_DEGREE) for name, value in bounds.items()}
    return {"tile_type": TileType.PNG, "tile_compression": Compression.NONE, **degrees}


def _latitude(down: float) -> float:
    """Of the row that lies so far down the map, from 0 to 1."""
    return math.degrees(math.atan(math.sinh(math.pi * (1 - 2 * down))))
