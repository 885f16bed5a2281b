"""IIIF Image API 3.0 at level 2, with mirroring, upscaling, bitonal and WebP besides."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from gmpy2 import mpq
from PIL import Image

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.pyramids.parts import Picture
from tilebrot_service.pyramids.pyramid import Area, Pyramid
from tilebrot_service.schemas.base import printable

CONTEXT = "http://iiif.io/api/image/3/context.json"
JSON_LD = f'application/ld+json;profile="{CONTEXT}"'
QUALITIES = ("default", "color", "gray", "bitonal")

_WHOLE = r"([0-9]{1,100})"
_REAL = r"([0-9]{1,100}(?:\.[0-9]{1,100})?|\.[0-9]{1,100})"
_PIXEL_REGION = re.compile(",".join([_WHOLE] * 4))
_PERCENT_REGION = re.compile("pct:" + ",".join([_REAL] * 4))
_SIZE = re.compile(rf"(\^)?(?:max|pct:{_REAL}|{_WHOLE},{_WHOLE}?|,{_WHOLE}|!{_WHOLE},{_WHOLE})")
_ROTATION = re.compile(rf"(!)?{_REAL}")

# By mirroring and then degrees clockwise. Pillow counts anticlockwise.
_TURNS = {
    (False, 0): None,
    (False, 90): Image.Transpose.ROTATE_270,
    (False, 180): Image.Transpose.ROTATE_180,
    (False, 270): Image.Transpose.ROTATE_90,
    (True, 0): Image.Transpose.FLIP_LEFT_RIGHT,
    (True, 90): Image.Transpose.TRANSVERSE,
    (True, 180): Image.Transpose.FLIP_TOP_BOTTOM,
    (True, 270): Image.Transpose.TRANSPOSE,
}


def information(pyramid: Pyramid, url: str) -> dict[str, Any]:
    most = pyramid.longest_picture_side
    tile = min(pyramid.tile, most)
    return {
        "@context": CONTEXT,
        "id": url,
        "type": "ImageService3",
        "protocol": "http://iiif.io/api/image",
        "profile": "level2",
        "width": pyramid.side,
        "height": pyramid.side,
        "maxWidth": most,
        "maxHeight": most,
        "maxArea": most * most,
        "tiles": [
            {
                "width": tile,
                "height": tile,
                "scaleFactors": [1 << pyramid.full_zoom - zoom for zoom in range(pyramid.last_zoom, -1, -1)],
            }
        ],
        "preferredFormats": ["png"],
        "extraFormats": ["webp"],
        "extraQualities": list(QUALITIES[1:]),
        "extraFeatures": ["mirroring", "sizeUpscaling"],
    }


def read_image_request(pyramid: Pyramid, path: Mapping[str, str]) -> tuple[Area, Picture]:
    area = _area(path["region"], pyramid.side)
    return area, _picture(area[2:], pyramid.longest_picture_side, path["size"], path["rotation"], path["file"])


@lru_cache(maxsize=256)
def _picture(region: tuple[int, int], most: int, size: str, rotation: str, file: str) -> Picture:
    """The same for all the tiles of a level."""
    quality, _, extension = file.partition(".")
    if quality not in QUALITIES:
        raise RefusedError("quality", f"must be one of {', '.join(QUALITIES)}, not '{printable(quality)}'")
    retouch = Retouch(_turn(rotation), "default" if quality == "color" else quality)
    return Picture(extension, *_size(size, *region, most), retouch=None if retouch == Retouch() else retouch)


def _area(text: str, side: int) -> Area:
    if text in ("full", "square"):
        return Area(0, 0, side, side)
    if match := _PIXEL_REGION.fullmatch(text):
        x, y, width, height = map(int, match.groups())
    elif match := _PERCENT_REGION.fullmatch(text):
        x, y, width, height = (_nearest(_real(percent) * side / 100) for percent in match.groups())
    else:
        raise RefusedError("region", f"must be full, square, x,y,w,h or pct:x,y,w,h, not '{printable(text)}'")
    width, height = min(width, side - x), min(height, side - y)
    if width < 1 or height < 1:
        raise RefusedError("region", f"{printable(text)} holds no pixel of the image, which is {side} a side")
    return Area(x, y, width, height)


def _size(text: str, width: int, height: int, most: int) -> tuple[int, int]:
    """The columns and rows for a region of `width` by `height`."""
    if not (match := _SIZE.fullmatch(text)):
        forms = "max, 'w,', ',h', 'w,h', '!w,h' or pct:n, after ^ to enlarge"
        raise RefusedError("size", f"must be {forms}, not '{printable(text)}'")
    may_enlarge, percent, columns, rows, only_rows, box_columns, box_rows = match.groups()
    limit = mpq(most, max(width, height))
    ceiling = limit if may_enlarge else min(limit, 1)
    if percent:
        across = down = _real(percent) / 100
    elif columns:
        across = mpq(int(columns), width)
        down = mpq(int(rows), height) if rows else across
    elif only_rows:
        across = down = mpq(int(only_rows), height)
    elif box_columns:
        box = int(box_columns), int(box_rows)
        fitting = min(mpq(box[0], width), mpq(box[1], height))
        # The specification shrinks a roomy box to the region, while its validator wants one refused. So that both
        # thumbnails and the validator work, it is refused only if it is also past the limits in info.json.
        refused = fitting > 1 and max(box) > most and not may_enlarge
        across = down = fitting if refused else min(fitting, ceiling)
    else:
        across, down = max(ceiling, mpq(1, width)), max(ceiling, mpq(1, height))
    if max(across, down) > 1 and not may_enlarge:
        raise RefusedError("size", f"is larger than the region's {width} x {height} pixels; put ^ first to enlarge it")
    size = _nearest(across * width), _nearest(down * height)
    if not 1 <= min(size) <= max(size) <= most:
        shape = " x ".join(map(printable, size))
        raise RefusedError("size", f"comes to {shape} pixels, but each side must be from 1 to {most}")
    return size


def _turn(text: str) -> Image.Transpose | None:
    match = _ROTATION.fullmatch(text)
    if not match or (degrees := _real(match[2])) not in (0, 90, 180, 270, 360):
        raise RefusedError("rotation", f"must be 0, 90, 180 or 270, after ! to mirror, not '{printable(text)}'")
    return _TURNS[bool(match[1]), int(degrees) % 360]


def _real(text: str) -> mpq:
    return mpq(f"0{text}")


def _nearest(number: mpq) -> int:
    """Halves go up."""
    return int((2 * number + 1) // 2)


@dataclass(frozen=True)
class Retouch:
    """Turns the finished picture. Turning the view instead would move the light of relief shading."""

    turn: Image.Transpose | None = None
    quality: str = "default"

    def __call__(self, picture: Image.Image) -> Image.Image:
        alpha = "A" if picture.has_transparency_data else ""
        if self.quality == "bitonal":  # dithering would leave seams
            picture = picture.convert("L").convert("1", dither=Image.Dither.NONE)
        else:
            picture = picture.convert(f"L{alpha}" if self.quality == "gray" else f"RGB{alpha}")
        return picture if self.turn is None else picture.transpose(self.turn)
