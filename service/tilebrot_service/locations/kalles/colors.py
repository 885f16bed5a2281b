"""A .kfr file's colouring. A count, or a function of it, is divided by `IterDiv` to give a step of its palette."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from tilebrot_service.locations.cycles import EQUALIZED, count_lead, curved_cycle, even_cycles
from tilebrot_service.locations.place import Place, switch
from tilebrot_service.palettes import hex_colors
from tilebrot_service.palettes.files import kalles_colors
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Fields

COLOR_STEPS = 1024  # in one cycle
FULL_SLOPE_RATIO = 50  # the percentage that is about as strong as Tilebrot's relief
CUSTOM_RADIUS = 3  # a BailoutRadiusPreset
STANDARD, SQUARE_ROOT, _STRETCHED, _STANDARD_NEAR_EDGES = 0, 1, 4, 6  # of ColorMethod

_HIGH_RADIUS = 10_000
_TYPICAL_SHARE = 0.25  # of its limit, about where a picture's counts lie


class _Transfer(NamedTuple):
    name: str
    apply: Callable[[float], float]
    undo: Callable[[float], float]


_TRANSFERS = {
    SQUARE_ROOT: _Transfer("square root", math.sqrt, lambda value: value**2),
    2: _Transfer("cube root", math.cbrt, lambda value: value**3),
    3: _Transfer("logarithm", math.log, math.exp),
    9: _Transfer("double logarithm", lambda n: math.log1p(math.log1p(n)), lambda value: math.expm1(math.expm1(value))),
    11: _Transfer("fourth root", lambda count: count**0.25, lambda value: value**4),
}
# The methods that colour by a function of 1 / distance, and about the most that it comes to.
_BY_DISTANCE = {5: 1024, 7: 7, 8: 32}
_MANY_COLORS = 64  # more than this would be noise, if one picture were spread over them all
# Each with the value at which it does nothing.
_LEFT_OUT = {
    "MultiColor": ("waves", 0),
    "ColorPhaseStrength": ("colour by angle", 0),
    "TextureEnabled": ("a texture", 0),
    "UseOpenGL": ("a shader", 0),
    "TriangleInequalityAverage": ("orbit averages", 0),
    "Flat": ("flat bands", 0),
    "Smooth": ("hard steps", 1),
    "BailoutNormPreset": ("the shape of the escape test", 1),
    "real": ("a weight in the escape test", 1),
    "imag": ("a weight in the escape test", 1),
}


def add_colors(place: Place, fields: Fields) -> None:
    with place.coloring():
        method = fields.get("ColorMethod", parse_integer, STANDARD)
        if fields.get("Colors", str, ""):
            place.colors["palette"] = ",".join(hex_colors(fields.get("Colors", kalles_colors)))
        if place.colors or method != STANDARD:
            place.colors |= _cycles(place, fields, method)
        if any(inside := fields.get("InteriorColor", lambda value: kalles_colors(value or "0,0,0"), "")):
            place.colors["insideValue"] = hex_colors(inside)[0]
        if fields.get("Slopes", switch, False):
            strength = fields.get("SlopeRatio", parse_real, 20) / FULL_SLOPE_RATIO
            # Its angle is that of the shadows, and counts clockwise.
            light_angle = (180 - fields.get("SlopeAngle", parse_real, 45)) % 360
            place.colors |= {
                "shading": "relief",
                "lightAngle": light_angle,
                "shadingStrength": min(max(strength, 0), 2),
            }
        place.leave_out(
            f"{meaning} ({name})"
            for name, (meaning, idle) in _LEFT_OUT.items()
            if fields.get(name, parse_real, idle) != idle
        )


def _cycles(place: Place, fields: Fields, method: int) -> dict[str, Any]:
    divisor = fields.get("IterDiv", parse_real, 1)
    period = COLOR_STEPS * (divisor if divisor > 0 else 1)
    offset = fields.get("ColorOffset", parse_real, 0) / COLOR_STEPS
    lead = count_lead(_escape_radius(fields), place.formula)
    if method == _STANDARD_NEAR_EDGES:
        place.notes.append("Far from the set the original colours by distance (ColorMethod 6), and Tilebrot by count")
    if method in (STANDARD, _STANDARD_NEAR_EDGES):
        return even_cycles(period, offset, lead)
    if method == _STRETCHED:
        place.notes.append("The original stretches its colours over the picture (ColorMethod 4); Tilebrot fits a cycle")
        return {"colorPeriod": "fit"}
    if transfer := _TRANSFERS.get(method):
        # A curve holds one cycle, so it is the one that most of the picture is likely to be in.
        first = max(transfer.apply(max(place.max_iterations * _TYPICAL_SHARE, 1)) / period - 0.5, 0)
        if curve := curved_cycle(lambda share: transfer.undo((first + share) * period), offset + first, lead):
            if first:
                low, high = curve["colorCurve"][0], curve["colorCurve"][-1]
                follows = f"Tilebrot follows it from {low:,.0f} to {high:,.0f} iterations, and is linear beyond"
                place.notes.append(f"The original colours by the {transfer.name} of the count; {follows}")
            return curve
    if method in _BY_DISTANCE:
        return _in_place_of_distance(place, method, offset, _BY_DISTANCE[method] / period)
    place.notes.append(
        f"The original colours by a curve that is out of reach (ColorMethod {method}); Tilebrot equalises"
    )
    return {**EQUALIZED}


def _in_place_of_distance(place: Place, method: int, offset: float, cycles: float) -> dict[str, Any]:
    """Counts rise towards the set as those functions do, so they are spread over the colours that it would reach."""
    note = f"The original colours by distance (ColorMethod {method}); Tilebrot equalises the counts"
    fields = {**EQUALIZED, "shading": "edges", "shadingStrength": 0.5}
    colors = place.colors.get("palette", "").split(",")
    if len(colors) > _MANY_COLORS and cycles < 1:
        first, count = int(offset % 1 * len(colors)), math.ceil(cycles * len(colors)) + 1
        fields["palette"] = ",".join((colors * 2)[first : first + min(count, len(colors))])
        note += f" over the {count} colours that it reaches"
    place.notes.append(note)
    return fields


def _escape_radius(fields: Fields) -> float:
    preset = fields.get("BailoutRadiusPreset", parse_integer, fields.get("SmoothMethod", parse_integer, 0))
    if preset == CUSTOM_RADIUS:
        return fields.get("BailoutRadiusCustom", parse_real, 2)
    return 2 if preset else _HIGH_RADIUS
