"""The types of fractal that Tilebrot shares with Fractint and Iterated Dynamics."""

from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

from tilebrot_service.locations.formulas import Formula, another_formula, one_step
from tilebrot_service.locations.fractint.frames import numbers
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_integer
from tilebrot_service.text_files import Fields

_CENTERED = "-2/2/-1.5/1.5"


class Kind(NamedTuple):
    words: str = "pow"
    power: int | None = 2  # None where it is the third of `params`
    constant: str | None = None  # of a Julia set, when there are no `params`
    home: str = _CENTERED  # the corners when none are given
    mirrored: bool = False  # whether its set is the mirror image of Tilebrot's, so that masts point up


_TYPES = {
    "mandel": Kind(home="-2.5/1.5/-1.5/1.5"),
    "julia": Kind(constant="0.3/0.6"),
    "mandel4": Kind(power=4),
    "julia4": Kind(power=4, constant="0.6/0.55"),
    "manzpower": Kind(power=None),
    "julzpower": Kind(power=None, constant="0.3/0.6"),
    "burning-ship": Kind("burning-ship", None, home="-2.5/1.5/-1.2/1.8", mirrored=True),
}
# A formula's name means something only within its file, and this file comes with Iterated Dynamics.
_FORMULA_FILE = "mandelbrotderivatives"
_FORMULAS = {
    "mandelbrot": Kind(),
    "burning_ship": Kind("burning-ship", mirrored=True),
    "perp_mandelbrot": Kind("perpendicular-mandelbrot"),
    "perp_burning_ship": Kind("perpendicular-burning-ship"),
    "heart_mandelbrot": Kind("heart"),
    "mandelbar": Kind("tricorn"),
    "celtic_mandelbrot": Kind("celtic"),
    "celtic_mandelbar": Kind("celtic-tricorn"),
    "perp_celtic": Kind("perpendicular-celtic"),
    "celtic_heart": Kind("celtic-heart"),
    "buffalo": Kind("buffalo", mirrored=True),
    "perp_buffalo": Kind("perpendicular-buffalo"),
    "cubic_mandelbrorth": Kind("negx pow", 3),
    "cubic_mandelbrdiag": Kind("tricorn", 3),
    "cubic_burning_ship": Kind("burning-ship", 3),
    "cubic_buffalo": Kind("buffalo", 3),
    "cubic_quasiburnshp": Kind("absx pow absy negy", 3),
    "part_cub_buff_real": Kind("celtic", 3),
    "part_cub_buff_imag": Kind("pow absy", 3),
    "part_cub_bs_real": Kind("heart", 3),
    "part_cub_bs_imag": Kind("absy pow", 3),
}


class Fractal(NamedTuple):
    kind: Kind
    formula: Formula
    julia: tuple[Decimal, Decimal] | None


def fractal_of(fields: Fields, own_formulas: Collection[str]) -> Fractal:
    """`own_formulas` are the names of those that the .par file defines for itself."""
    name, kind = _kind(fields, own_formulas)
    if fields.get("invert", lambda value: numbers(value)[0], "0"):
        raise another_formula(f"{name} in an inverted plane (invert)")
    parameters = fields.get("params", numbers, kind.constant or "0")
    re, im = [*parameters, Decimal(0)][:2]
    start = fields.get("initorbit", lambda value: [] if value.startswith("p") else numbers(value), "pixel")
    if not kind.constant and (re or im or any(start)):
        raise another_formula(f"{name} with a start that is not 0 (params, initorbit)")
    power, *imaginary = [Decimal(kind.power)] if kind.power else parameters[2:4] or [Decimal(2)]
    if any(imaginary) or power != power.to_integral_value():
        raise another_formula(f"{name} with a power that is not a whole number (params)")
    return Fractal(kind, one_step(kind.words, parse_integer(power)), (re, im) if kind.constant else None)


def _kind(fields: Fields, own_formulas: Collection[str]) -> tuple[str, Kind]:
    type, formula = fields.get("type", str, "mandel"), fields.get("formulaname", str, "")
    name = f"type={printable(type)}" + (f" ({printable(formula)})" if formula else "")
    if type in _TYPES:
        return name, _TYPES[type]
    file = fields.get("formulafile", str, _FORMULA_FILE).removesuffix(".frm")
    if type == "formula" and formula in _FORMULAS and file == _FORMULA_FILE and formula not in own_formulas:
        return name, _FORMULAS[formula]
    raise another_formula(name)
