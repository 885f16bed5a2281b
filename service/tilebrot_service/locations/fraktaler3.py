"""Fraktaler 3's .f3.toml files."""

import re
from typing import Any

from tilebrot_gpu.formulas.text import MOST_WORDS, tidy_formula
from tilebrot_service.locations.cycles import EQUALIZED
from tilebrot_service.locations.formulas import FOLDS, MANDELBROT, Formula, Step, another_formula, hybrid, step_of
from tilebrot_service.locations.frame import Frame
from tilebrot_service.locations.place import Draft, Entry, Place, iterations, number, positive, switch
from tilebrot_service.locations.toml import toml_fields
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Fields

SIGNATURE = re.compile(
    r"""^[ \t]*(program[ \t]*=[ \t]*["']fraktaler|(location|bailout)(\.\w+[ \t]*=|[ \t]*=[ \t]*\{)"""
    r"|\[[ \t]*(location|bailout|\[formula))",
    re.MULTILINE | re.IGNORECASE,
)

_OPCODE = re.compile(r"store|sqr|mul|(abs|neg)[xy]|rot\{.*\}")
_MOST_BLOCKS = 1024  # far more than a formula of Tilebrot's can have, unless they repeat
_STRETCH_OF_AN_OCTAVE = 100


def entries(text: str) -> list[Entry]:
    return [Entry("", lambda: _read(toml_fields(text)))]


def _read(fields: Fields) -> Draft:
    formula = _formula(fields.get("formula", _tables, []))
    if fields.get("transform.exponential_map", switch, False):
        raise ValueError("an exponential map (transform.exponential_map), which Tilebrot does not draw; turn it off")
    mirror = fields.get("transform.reflect", switch, False)
    frame = Frame(
        re=fields.get("location.real", number, 0),
        im=fields.get("location.imag", number, 0),
        span=4 / fields.get("location.zoom", positive, 1),
        rotation=fields.get("transform.rotate", parse_real, 0) * (-1 if mirror else 1),
        mirror=mirror,
        octaves=fields.get("transform.stretch_amount", parse_real, 0) / _STRETCH_OF_AN_OCTAVE,
        stretch_angle=fields.get("transform.stretch_angle", parse_real, 0),
    )
    size = fields.get("image.width", parse_integer, 1024), fields.get("image.height", parse_integer, 576)
    place = Place(frame, fields.get("bailout.iterations", iterations, 1024), formula, size=size)
    if fields.get("transform.vertical_flip", switch, False):
        place.notes.append("The original saves its pictures upside down (vertical_flip); Tilebrot draws its screen")
    if fields.get("colour.shader", bool, False):
        place.colors |= EQUALIZED
        place.notes.append("The original colours by a shader (colour.shader); Tilebrot equalises the counts")
    return place.draft()


def _tables(value: Any) -> list[Fields]:
    tables = value if isinstance(value, list) else [value]
    if not all(isinstance(table, dict) for table in tables):
        raise ValueError("must be [[formula]] blocks")
    return [Fields(table) for table in tables]


def _formula(blocks: list[Fields]) -> Formula:
    """The program starts at z = 0, so its first block is spent on reaching c, where Tilebrot starts."""
    if len(blocks) > _MOST_BLOCKS:
        raise another_formula(f"a hybrid of {len(blocks):,} steps")
    return hybrid([_step(block) for block in blocks[1:] + blocks[:1]]) if blocks else MANDELBROT


def _step(block: Fields) -> Step:
    if not (opcodes := block.get("opcodes", str, "").lower().split()):
        folds = (fold for fold in FOLDS if block.get(f"{fold[:-1]}_{fold[-1]}", switch, False))
        return *folds, block.get("power", parse_integer, 2)
    *words, last = opcodes
    if last != "add" or not 0 < len(words) <= MOST_WORDS or not all(map(_OPCODE.fullmatch, words)):
        raise another_formula(f"opcodes '{printable(' '.join(opcodes))}'")
    return step_of(tidy_formula(" ".join(words)).split())
