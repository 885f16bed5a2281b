"""The .par files of Fractint and of its successor, Iterated Dynamics."""

import math
import re
from decimal import Decimal, localcontext
from functools import partial
from typing import NamedTuple

from tilebrot_service.locations.place import Draft, Entry, Place, another_formula, iterations, number, stretch_note
from tilebrot_service.schemas.base import printable
from tilebrot_service.text_files import Block, Fields, named_blocks

SIGNATURE = re.compile(r"\{[^{}]*?\b(reset\b|(type|corners|center-mag|maxiter|3d)[ \t]*=)", re.IGNORECASE)

_SIZE = (1024, 768)  # the screen is always 4:3
_HOME = {"mandel": "-2.5/1.5/-1.5/1.5", "julia": "-2/2/-1.5/1.5"}
_JULIA_CONSTANT = "0.3/0.6"
_MOST_NUMBERS = 16  # in one setting
# Corners were often saved with few digits, so a little stretch or skew is rounding and not intent.
_LEAST_STRETCH = Decimal("0.02")
_LEAST_SKEW = 1.0


class _Frame(NamedTuple):
    re: Decimal
    im: Decimal
    height: Decimal
    rotation: float
    mirror: bool
    stretch: Decimal
    skew: float


def entries(text: str) -> list[Entry]:
    # A file may hold its own formulas and the like, under names such as frm:Name.
    blocks = (block for block in named_blocks(text) if not re.match(r"(frm|ifs|lsys):", block.name, re.IGNORECASE))
    return [Entry(block.name, partial(_read, block)) for block in blocks]


def _read(block: Block) -> Draft:
    if not block.closed:
        raise ValueError("the entry has no closing brace; is the file cut short?")
    words = " ".join(block.body.split()).replace(" =", "=").replace("= ", "=").lower().split()
    fields = Fields({name: value for name, _, value in (word.partition("=") for word in words)})
    kind = _kind(fields)
    constant = fields.get("params", _numbers, _JULIA_CONSTANT if kind == "julia" else "0")
    constant_re, constant_im = [*constant, Decimal(0)][:2]
    start = fields.get("initorbit", lambda value: [] if value.startswith("p") else _numbers(value), "pixel")
    if kind == "mandel" and (constant_re or constant_im or any(start)):
        raise another_formula("type=mandel with a start that is not 0 (params, initorbit)")
    if fields.get("center-mag", str, ""):
        frame = fields.get("center-mag", _from_center)
    else:
        frame = fields.get("corners", lambda value: _from_corners(value or _HOME[kind]), "")
    place = Place(
        frame.re,
        frame.im,
        frame.height,
        fields.get("maxiter", iterations, 150),
        frame.rotation,
        frame.mirror,
        julia=(constant_re, constant_im) if kind == "julia" else None,
        size=_SIZE,
    )
    if abs(frame.stretch - 1) > _LEAST_STRETCH:
        place.notes.append(stretch_note(f"by {frame.stretch:.4g} on its 4:3 screen"))
    if abs(frame.skew) > _LEAST_SKEW:
        place.notes.append(stretch_note(f"a skew of {abs(frame.skew):.4g} degrees"))
    return place.draft()


def _kind(fields: Fields) -> str:
    if not fields.get("3d", str, "no").startswith("n"):
        raise ValueError("3D transform settings, with no location of their own")
    if not any(name in fields for name in ("reset", "type", "corners", "center-mag")):
        raise ValueError("settings alone, with no location")
    if (kind := fields.get("type", str, "mandel")) not in _HOME:
        formula = fields.get("formulaname", printable, "")
        raise another_formula(f"type={printable(kind)}" + (f" ({formula})" if formula else ""))
    if fields.get("invert", lambda value: _numbers(value)[0], "0"):
        raise another_formula(f"type={kind} in an inverted plane (invert)")
    return kind


def _numbers(value: str) -> list[Decimal]:
    return [number(part or 0) for part in value.split("/", _MOST_NUMBERS)]


def _from_center(value: str) -> _Frame:
    if not 3 <= len(numbers := _numbers(value)) <= 6 or not numbers[2]:
        raise ValueError("must be x/y/magnification, with a magnification that is not 0, and up to three more numbers")
    x, y, magnification, stretch, turn, skew = [*numbers, *[Decimal(0)] * 3][:6]
    # Fractint's angle is clockwise. A negative stretch flips left and right; a negative magnification, both axes.
    half_turns = (stretch < 0) + (magnification < 0)
    rotation = 180 * half_turns - float(turn)
    return _Frame(x, y, 2 / abs(magnification), rotation, stretch < 0, abs(stretch or Decimal(1)), float(skew))


def _from_corners(value: str) -> _Frame:
    """Corners are the top left (x1, y2) and the bottom right (x2, y1), then if need be the bottom left."""
    if len(numbers := _numbers(value)) not in {4, 6}:
        raise ValueError(f"must be 4 or 6 numbers, not {len(numbers)}")
    x1, x2, y1, y2 = numbers[:4]
    x3, y3 = numbers[4:] or (x1, y1)
    with localcontext(prec=len(value) + 40):  # the centre keeps every digit
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
    right_x, right_y, up_x, up_y = x2 - x3, y1 - y3, x1 - x3, y2 - y3
    if not (width := (right_x**2 + right_y**2).sqrt()):
        raise ValueError("the view has no width")
    cos, sin = right_x / width, right_y / width
    if not (height := cos * up_y - sin * up_x):
        raise ValueError("the view has no height")
    return _Frame(
        x,
        y,
        abs(height),
        rotation=math.degrees(math.atan2(sin, cos)),
        mirror=height < 0,
        stretch=abs(height) / width * _SIZE[0] / _SIZE[1],
        skew=math.degrees(math.atan((cos * up_x + sin * up_y) / height)),
    )
