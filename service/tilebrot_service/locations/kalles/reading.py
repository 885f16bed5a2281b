"""A .kfr file as a place."""

import math
import re

from tilebrot_service.locations.formulas import Formula, another_formula
from tilebrot_service.locations.frame import Frame
from tilebrot_service.locations.kalles.colors import add_colors
from tilebrot_service.locations.kalles.hybrids import read_hybrid
from tilebrot_service.locations.kalles.types import formula_of
from tilebrot_service.locations.place import WIDE, Draft, Entry, Place, iterations, number, positive, switch
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Fields, colon_fields

SIGNATURE = re.compile(
    r"^[ \t]*(Re|Im|Zoom|FractalType)[ \t]*:[ \t]*[-+\N{MINUS SIGN}.,\d]", re.MULTILINE | re.IGNORECASE
)

_SQUARE_RATIO = 360
_RATIO_ROUNDING = 0.5


def entries(text: str) -> list[Entry]:
    return [Entry("", lambda: _read(colon_fields(text)))]


def _read(fields: Fields) -> Draft:
    old = "RotateAngle" not in fields and ("Rotate" in fields or "Ratio" in fields)  # from before version 2.15.1
    formula = _formula(fields, old)
    if fields.get("ExponentialMap", switch, False):
        raise ValueError("an exponential map (ExponentialMap), which Tilebrot does not draw; turn it off")
    frame = Frame(fields.get("Re", number), fields.get("Im", number), 4 / fields.get("Zoom", positive))
    frame = (_old_turn if old else _turn)(frame, fields)
    if fields.get("ImagPointsUp", switch, False):  # it flips the plane after it has turned the picture
        frame = frame.conjugated()._replace(im=frame.im)
    place = Place(
        frame,
        fields.get("Iterations", iterations, 200),
        formula,
        size=(fields.get("ImageWidth", parse_integer, WIDE[0]), fields.get("ImageHeight", parse_integer, WIDE[1])),
    )
    add_colors(place, fields)
    return place.draft()


def _formula(fields: Fields, old: bool) -> Formula:
    if fields.get("SeedR", number, 0) or fields.get("SeedI", number, 0):
        raise another_formula("with a seed that is not 0 (SeedR, SeedI)")
    if fields.get("UseHybridFormula", switch, False):
        return read_hybrid(fields.get("HybridFormula", str))
    return formula_of(fields.get("FractalType", parse_integer, 0), fields.get("Power", parse_integer, 2), old)


def _turn(frame: Frame, fields: Fields) -> Frame:
    """It turns first and stretches second, so its angle of stretch includes the turn."""
    rotation = fields.get("RotateAngle", parse_real, 0) % 360
    angle = fields.get("StretchAngle", parse_real, 0) - rotation
    octaves = fields.get("StretchAmount", parse_real, 0)
    return frame._replace(rotation=rotation, mirror=True, octaves=octaves, stretch_angle=angle)


def _old_turn(frame: Frame, fields: Fields) -> Frame:
    """`Rotate` is clockwise, in radians to six places. `Ratio` divides the picture's width and leaves its height."""
    ratio = float(fields.get("Ratio", positive, _SQUARE_RATIO))
    if abs(ratio - _SQUARE_RATIO) > _RATIO_ROUNDING:
        frame = frame.with_axes(_SQUARE_RATIO / max(ratio, 1e-300), 1j)
    return frame._replace(rotation=-round(math.degrees(fields.get("Rotate", parse_real, 0) % math.tau), 4), mirror=True)
