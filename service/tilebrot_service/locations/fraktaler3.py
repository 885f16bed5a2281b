"""Fraktaler 3's .f3.toml files."""

import re
from typing import Any

from tilebrot_service.locations.place import (
    HIGHEST_POWER,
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
from tilebrot_service.locations.toml import toml_fields
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Fields

SIGNATURE = re.compile(
    r"""^[ \t]*(program[ \t]*=[ \t]*["']fraktaler|(location|bailout)(\.\w+[ \t]*=|[ \t]*=[ \t]*\{)"""
    r"|\[[ \t]*(location|bailout|\[formula))",
    re.MULTILINE | re.IGNORECASE,
)

_FOLDS = ("abs_x", "abs_y", "neg_x", "neg_y")
_FORMULAS = {"abs_x, abs_y": "Burning Ship", "neg_y": "Mandelbar"}


def entries(text: str) -> list[Entry]:
    return [Entry("", lambda: _read(toml_fields(text)))]


def _read(fields: Fields) -> Draft:
    mirror = fields.get("transform.reflect", switch, False)
    place = Place(
        power=_power(fields.get("formula", _tables, [])),
        re=fields.get("location.real", number, 0),
        im=fields.get("location.imag", number, 0),
        span=4 / fields.get("location.zoom", positive, 1),
        max_iterations=fields.get("bailout.iterations", iterations, 1024),
        rotation=fields.get("transform.rotate", parse_real, 0) * (-1 if mirror else 1),
        mirror=mirror,
        size=(fields.get("image.width", parse_integer, 1024), fields.get("image.height", parse_integer, 576)),
    )
    if fields.get("transform.exponential_map", switch, False):
        raise ValueError("an exponential map (transform.exponential_map), which Tilebrot does not draw; turn it off")
    if stretch := fields.get("transform.stretch_amount", parse_real, 0):
        place.notes.append(stretch_note(f"stretch_amount {stretch:g}"))
    if fields.get("transform.vertical_flip", switch, False):
        place.notes.append("The original saves its pictures upside down (vertical_flip); Tilebrot draws its screen")
    return place.draft()


def _tables(value: Any) -> list[Fields]:
    tables = value if isinstance(value, list) else [value]
    if not all(isinstance(table, dict) for table in tables):
        raise ValueError("must be [[formula]] blocks")
    return [Fields(table) for table in tables]


def _power(steps: list[Fields]) -> int:
    powers = {_step_power(step) for step in steps} or {2}
    if len(powers) > 1:
        raise another_formula(f"a hybrid of powers {min(powers)} and {max(powers)}")
    return powers.pop()


def _step_power(step: Fields) -> int:
    if opcodes := step.get("opcodes", str, "").lower().split():
        return _opcode_power(opcodes)
    if folds := ", ".join(name for name in _FOLDS if step.get(name, switch, False)):
        raise another_formula(f"{_FORMULAS.get(folds, 'a relative of the Burning Ship')} ({folds})")
    return step.get("power", parse_integer, 2)


def _opcode_power(opcodes: list[str]) -> int:
    """Follows the power of z through a program of squarings and products that ends by adding c."""
    *body, last = opcodes
    power = stored = 1
    for opcode in body:
        if opcode == "store":
            stored = power
        elif opcode in {"sqr", "mul"} and power <= HIGHEST_POWER:
            power += power if opcode == "sqr" else stored
        else:
            break
    else:
        if last == "add":
            return power
    program = " ".join(opcodes)
    raise another_formula(f"{'Burning Ship, ' * program.startswith('absx absy')}opcodes '{printable(program)}'")
