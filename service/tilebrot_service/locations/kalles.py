"""Kalles Fraktaler's .kfr files."""

import math
import re

from tilebrot_service.locations.place import (
    WIDE,
    Draft,
    Entry,
    Place,
    another_formula,
    iterations,
    number,
    positive,
    stretch_note,
    switch,
)
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Fields, colon_fields

SIGNATURE = re.compile(
    r"^[ \t]*(Re|Im|Zoom|FractalType)[ \t]*:[ \t]*[-+\N{MINUS SIGN}.,\d]", re.MULTILINE | re.IGNORECASE
)

_FRACTAL_TYPES = {
    1: "Burning Ship",
    2: "Buffalo",
    3: "Celtic",
    4: "Mandelbar",
    5: "Mandelbar Celtic",
    6: "Perpendicular Mandelbrot",
    7: "Perpendicular Burning Ship",
    8: "Perpendicular Celtic",
    9: "Perpendicular Buffalo",
}
_SQUARE_RATIO = 360
# A line of a hybrid is two terms and the operation between them. A term is four flags that fold or negate z, a power
# and a complex factor. This matches z^n plus or minus nothing.
_PLAIN_LINE = re.compile(r"0,0,0,0,(\d{1,2}),1,-?0;[01],[01],[01],[01],0,-?0,-?0;[01]")


def entries(text: str) -> list[Entry]:
    return [Entry("", lambda: _read(colon_fields(text)))]


def _read(fields: Fields) -> Draft:
    place = Place(
        power=_power(fields),
        re=fields.get("Re", number),
        im=fields.get("Im", number),
        span=4 / fields.get("Zoom", positive),
        max_iterations=fields.get("Iterations", iterations, 200),
        mirror=not fields.get("ImagPointsUp", switch, False),
        size=(fields.get("ImageWidth", parse_integer, WIDE[0]), fields.get("ImageHeight", parse_integer, WIDE[1])),
    )
    if fields.get("ExponentialMap", switch, False):
        raise ValueError("an exponential map (ExponentialMap), which Tilebrot does not draw; turn it off")
    if "RotateAngle" in fields:  # from version 2.15, which turns the picture first and then flips it
        place.rotation = fields.get("RotateAngle", parse_real) * (1 if place.mirror else -1)
    else:  # radians to six places, the other way round
        place.rotation = -round(math.degrees(fields.get("Rotate", parse_real, 0) % math.tau), 4)
        if abs((ratio := fields.get("Ratio", parse_real, _SQUARE_RATIO)) - _SQUARE_RATIO) > 0.5:
            place.notes.append(stretch_note(f"Ratio {ratio:g}, not {_SQUARE_RATIO}"))
    if stretch := fields.get("StretchAmount", parse_real, 0):
        place.notes.append(stretch_note(f"StretchAmount {stretch:g}"))
    return place.draft()


def _power(fields: Fields) -> int:
    if fields.get("SeedR", number, 0) or fields.get("SeedI", number, 0):
        raise another_formula("with a seed that is not 0 (SeedR, SeedI)")
    if fields.get("UseHybridFormula", switch, False):
        return _hybrid_power(fields.get("HybridFormula", str))
    if kind := fields.get("FractalType", parse_integer, 0):
        raise another_formula(
            f"{_FRACTAL_TYPES[kind]} (FractalType {kind})" if kind in _FRACTAL_TYPES else f"FractalType {kind}"
        )
    return fields.get("Power", parse_integer, 2)


def _hybrid_power(formula: str) -> int:
    """A hybrid is `start/stanza/...`, and a stanza `repeats|line|...`: its lines in turn, then plus c."""
    powers = set()
    for stanza in formula.split("/")[1:]:
        lines = [_PLAIN_LINE.fullmatch(line) for line in stanza.split("|")[1:]]
        plain = all(lines) and len(lines) < 10
        powers.add(math.prod(int(line[1]) for line in lines if line) if plain else 0)
    if len(powers) != 1 or 0 in powers:
        raise another_formula("a hybrid (HybridFormula)")
    return powers.pop()
