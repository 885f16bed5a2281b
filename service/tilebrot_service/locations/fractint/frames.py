"""Where an entry lies: by `center-mag` or by `corners`, on a screen of 4:3 or in a window of `viewwindows`."""

import cmath
import math
from decimal import Decimal, localcontext

from tilebrot_service.locations.frame import Frame
from tilebrot_service.locations.place import number
from tilebrot_service.text_files import Fields

_LEAST_ASPECT = 0.001  # of a window's height to its width; a lower one counts as none given
_SCREEN = (1024, 768)
_SCREEN_ASPECT = _SCREEN[1] / _SCREEN[0]
_MOST_NUMBERS = 16  # in one setting
_LONGEST_WINDOW = 2**20  # pixels
# Corners were often saved with few digits, so a little stretch or skew is rounding and not intent.
_LEAST_STRETCH = 0.02
_LEAST_SKEW = math.tan(math.radians(1))


def numbers(value: str) -> list[Decimal]:
    return [number(part or 0) for part in value.split("/", _MOST_NUMBERS)]


def picture_size(fields: Fields) -> tuple[int, int]:
    """Columns and rows."""
    return fields.get("viewwindows", _window, "")


def frame_of(fields: Fields, home: str, size: tuple[int, int]) -> Frame:
    aspect = size[1] / size[0]
    if fields.get("center-mag", str, ""):
        return fields.get("center-mag", lambda value: _from_center(value, aspect))
    if fields.get("corners", str, ""):
        return fields.get("corners", lambda value: _from_corners(value, aspect))
    return _from_corners(home, _SCREEN_ASPECT)


def _window(value: str) -> tuple[int, int]:
    """It is reduction/aspect/crop/columns/rows. Only its shape counts, unless it gives both sides."""
    parts = [*value.split("/", 4), *[""] * 4]
    aspect, columns, rows = (min(float(number(part or 0)), _LONGEST_WINDOW) for part in (parts[1], parts[3], parts[4]))
    if min(columns, rows) >= 1:
        return int(columns), int(rows)
    return (max(round(_SCREEN[1] / aspect), 1), _SCREEN[1]) if aspect > _LEAST_ASPECT else _SCREEN


def _from_center(value: str, aspect: float) -> Frame:
    if not 3 <= len(given := numbers(value)) <= 6 or not given[2]:
        raise ValueError("must be x/y/magnification, with a magnification that is not 0, and up to three more numbers")
    x, y, magnification, narrowing, turn, skew = [*given, *[Decimal(0)] * 3][:6]
    # Its angle is clockwise. A negative narrowing flips left and right; a negative magnification, both axes.
    turning = cmath.rect(1 if magnification > 0 else -1, -math.radians(_angle(turn)))
    width = _snapped(aspect / _SCREEN_ASPECT * float(1 / (narrowing or 1)))
    up = complex(math.tan(math.radians(_angle(skew))), 1)
    return Frame(x, y, 2 / abs(magnification)).with_axes(turning * width, turning * up)


def _from_corners(value: str, aspect: float) -> Frame:
    """Corners are the top left (x1, y2) and the bottom right (x2, y1), then if need be the bottom left."""
    if len(given := numbers(value)) not in {4, 6}:
        raise ValueError(f"must be 4 or 6 numbers, not {len(given)}")
    x1, x2, y1, y2 = given[:4]
    x3, y3 = given[4:] or (x1, y1)
    with localcontext(prec=len(value) + 40):  # the centre keeps every digit
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
    right_x, right_y, up_x, up_y = x2 - x3, y1 - y3, x1 - x3, y2 - y3
    if not (width := (right_x**2 + right_y**2).sqrt()):
        raise ValueError("the view has no width")
    cos, sin = right_x / width, right_y / width
    if not (height := cos * up_y - sin * up_x):
        raise ValueError("the view has no height")
    skew = float((cos * up_x + sin * up_y) / abs(height))
    up = complex(skew if abs(skew) > _LEAST_SKEW else 0, 1 if height > 0 else -1)
    turning = complex(cos, sin)
    return Frame(x, y, abs(height)).with_axes(turning * _snapped(float(width / abs(height)) * aspect), turning * up)


def _snapped(pixel_width: float) -> float:
    """A pixel's width, in its heights."""
    nearly_square = abs(abs(pixel_width) - 1) <= _LEAST_STRETCH * abs(pixel_width)
    return math.copysign(1, pixel_width) if nearly_square and math.isfinite(pixel_width) else pixel_width


def _angle(degrees: Decimal) -> float:
    if not math.isfinite(angle := float(degrees)):
        raise ValueError("has an angle that is far too large")
    return angle
