"""The image that every protocol shows, and where each part of it lies in the plane."""

import math
from decimal import Decimal
from typing import NamedTuple

from gmpy2 import mpq

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import element_bytes
from tilebrot_gpu.view import View
from tilebrot_service.pyramids.request import PyramidRequest
from tilebrot_service.schemas.limits import Limits

SIDE_BITS = 30  # so that clients can count pixels in 32 bits
SMALLEST_TILE = 256
HIGHEST_ZOOM = 22  # with the smallest tiles
LONGEST_PUBLIC_SIDE = 1024


class Area(NamedTuple):
    """A rectangle of the full image, in pixels from its top left corner."""

    x: int
    y: int
    width: int
    height: int


class Pyramid:
    side = 1 << SIDE_BITS

    def __init__(self, request: PyramidRequest, limits: Limits, public: bool = False) -> None:
        self.request = request
        self.limits = limits
        self.tile = request.tile_size
        self.full_zoom = SIDE_BITS - self.tile.bit_length() + 1  # at which a tile's pixels are the image's
        if self.tile > max(limits.max_tile_size, SMALLEST_TILE):
            raise RefusedError("tileSize", f"must be {SMALLEST_TILE}, since no tile may exceed {limits.max_tile_size}")
        whole = request.square.view(self.side, self.side)
        self._corner = whole.moved(mpq(-self.side, 2), mpq(-self.side, 2))
        # Half a pixel each way, since adding these up costs a tile far less than `moved` would.
        origin = whole._replace(re=mpq(0), im=mpq(0))
        self._right, self._down = origin.moved(mpq(1, 2), 0), origin.moved(0, mpq(1, 2))
        # The last zoom whose tiles are no smaller than the deepest of /v1/tiles.
        self._deepest = int(request.square.span * 2**limits.max_zoom / 4).bit_length() - 1
        if self._deepest < 0:
            raise RefusedError("region.span", f"is too small for a pyramid, since {self._depth_limit()}")
        self._least_step = mpq(self.side, self.tile << self._deepest)
        self.last_zoom = min(self._deepest, self.full_zoom)
        most_pixels = min(
            limits.max_pixels,
            limits.max_samples // request.antialias**2,
            limits.max_output_bytes // element_bytes("rgba8"),
        )
        longest = min(limits.max_tile_size, limits.max_side, math.isqrt(most_pixels))
        self.longest_picture_side = min(longest, LONGEST_PUBLIC_SIDE) if public else longest

    def _depth_limit(self) -> str:
        zoom = self.limits.max_zoom
        return f"a tile's side must be at least that of /v1/tiles at z = {zoom:,}, about {Decimal(2) ** (2 - zoom):.2e}"

    def view(self, area: Area, columns: int, rows: int) -> View:
        """`area` over so many pixels."""
        x, y, width, height = area
        across, down = mpq(width, columns), mpq(height, rows)
        if min(across, down) < self._least_step:
            raise RefusedError("level", f"this pyramid ends at zoom {self._deepest}, since {self._depth_limit()}")
        re, im = self._corner.re, self._corner.im
        halves_right, halves_down = 2 * x + width, 2 * y + height
        re += halves_right * self._right.re + halves_down * self._down.re
        im += halves_right * self._right.im + halves_down * self._down.im
        return self._corner._replace(re=re, im=im).scaled(across, down)
