"""A picture as PNG tiles at every size, each level half the one before, for the static exports.

Only the full size is rendered, in blocks. The other levels are averaged from it, which costs less and looks smoother.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from tilebrot import png
from tilebrot.parts import Request, Window
from tilebrot.posters.pieces import begin_picture, remaining
from tilebrot.renderer import Renderer
from tilebrot.spool import Spool
from tilebrot.steps import ahead

TILE = 256

_BLOCK_LEVELS = 3  # a block gives its own tiles of so many levels
_BLOCK = TILE * 2 ** (_BLOCK_LEVELS - 1)


class Tile(NamedTuple):
    halvings: int  # 0 at the full size
    column: int
    row: int


class Pyramid:
    """The spool has a step for each block, and then one for each tile of the coarser levels."""

    def __init__(self, renderer: Renderer, request: Request, spool: Spool) -> None:
        self._renderer, self._spool = renderer, spool
        self.picture = begin_picture(renderer, request, spool)
        self.whole = Window.of(self.picture.request)
        self.levels = (max(self.whole.rows, self.whole.columns) - 1).bit_length() + 1  # down to one pixel

    def grid(self, halvings: int) -> tuple[int, int]:
        """The columns and rows of a level's tiles."""
        return math.ceil(self.whole.columns / (TILE << halvings)), math.ceil(self.whole.rows / (TILE << halvings))

    def tiles(self, halvings: int) -> Iterator[Tile]:
        columns, rows = self.grid(halvings)
        return (Tile(halvings, column, row) for row in range(rows) for column in range(columns))

    def render(self, quiet: bool) -> None:
        spool, threads = self._spool, self._renderer.sender.jobs
        blocks = self.whole.grid(_BLOCK, _BLOCK)
        for parts in remaining(self._block, blocks, self.whole.pixels, spool, threads, quiet):
            spool.add_step(parts)
        for halvings in range(_BLOCK_LEVELS, self.levels):
            missing = itertools.islice(self.tiles(halvings), spool.steps_done - self._first_step(halvings), None)
            for tile in ahead(self._joined, map(self._children, missing), threads):
                spool.add_step([tile])

    def read(self, tile: Tile) -> bytes:
        if tile.halvings >= _BLOCK_LEVELS:
            step = self._first_step(tile.halvings) + tile.row * self.grid(tile.halvings)[0] + tile.column
            return self._spool.part(step, 0)
        side = 2 ** (_BLOCK_LEVELS - 1 - tile.halvings)
        (column, across), (row, down) = divmod(tile.column, side), divmod(tile.row, side)
        step = row * self.grid(_BLOCK_LEVELS - 1)[0] + column
        return self._spool.part(step, _BLOCK_TILES.index(Tile(tile.halvings, across, down)))

    def _first_step(self, halvings: int) -> int:
        return sum(math.prod(self.grid(finer)) for finer in range(_BLOCK_LEVELS - 1, halvings))

    def _block(self, block: Window) -> list[bytes]:
        """A tile that lies outside the picture is empty."""
        levels = [self._renderer.pixels(self.picture.request, block, self.picture.channels)]
        while len(levels) < _BLOCK_LEVELS:
            levels.append(np.asarray(Image.fromarray(levels[-1]).reduce(2)))
        tiles = (levels[level][row * TILE :, column * TILE :][:TILE, :TILE] for level, column, row in _BLOCK_TILES)
        return [b"".join(png.encode(tile, self.picture.sample)) if tile.size else b"" for tile in tiles]

    def _children(self, tile: Tile) -> list[list[bytes]]:
        """Up to two rows of up to two."""
        columns, rows = self.grid(finer := tile.halvings - 1)
        across, down = range(columns)[2 * tile.column :][:2], range(rows)[2 * tile.row :][:2]
        return [[self.read(Tile(finer, column, row)) for column in across] for row in down]

    def _joined(self, children: list[list[bytes]]) -> bytes:
        pixels = np.vstack([np.hstack([png.decode(child) for child in row]) for row in children])
        return b"".join(png.encode(np.asarray(Image.fromarray(pixels).reduce(2)), self.picture.sample))


_BLOCK_TILES = [
    Tile(halvings, column, row)
    for halvings in range(_BLOCK_LEVELS)
    for row, column in itertools.product(range(_BLOCK // TILE >> halvings), repeat=2)
]
