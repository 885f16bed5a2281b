"""An entry's colouring. A count is the index of a colour, unless `logmap` compresses it."""

import math
from typing import Any

from tilebrot_service.locations.cycles import count_lead, curved_cycle, even_cycles
from tilebrot_service.locations.place import Place
from tilebrot_service.palettes import hex_colors
from tilebrot_service.palettes.fractint import MAP_COLORS, inline_colors
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Fields

_PERIOD = MAP_COLORS - 1  # counts wrap round to colour 1, since colour 0 is the background's
_LOGMAP_WORDS = {"y": "1", "n": "0", "o": "-1"}  # yes, no and old, which Fractint knows by their first letters
_OLD_LOGMAP = -1
# Each with the value at which it does nothing.
_LEFT_OUT = {
    "outside": "iter",
    "bailoutest": "mod",
    "biomorph": "-1",
    "decomp": "0",
    "distest": "0",
    "fillcolor": "normal",
    "finattract": "n",
    "potential": "0",
    "ranges": "",
    "symmetry": "none",
    "truecolor": "n",
}


def add_colors(place: Place, fields: Fields, colors: str) -> None:
    """`colors` is that setting in its own letter case."""
    left_out = [name for name, idle in _LEFT_OUT.items() if fields.get(name, str, idle) not in (idle, "no")]
    inside = fields.get("inside", str, "1")
    inside = str(_index(place.max_iterations)) if inside in ("maxiter", "-1") else inside[:40]
    if not inside.isdecimal():
        left_out.append("inside")
    with place.coloring():
        if colors and not colors.startswith("@"):
            palette = hex_colors(inline_colors(colors))
            place.colors = {"palette": ",".join(palette)} | _cycles(place, fields)
            if inside.isdecimal() and (color := palette[_index(int(inside))]) != "000000":
                place.colors["insideValue"] = color
        else:
            left_out += [name for name in ("colors", "map", "logmap") if name in fields]
    place.leave_out(f"{name}={fields.get(name, printable)}" for name in left_out)


def _index(count: int) -> int:
    return count and (count - 1) % _PERIOD + 1


def _cycles(place: Place, fields: Fields) -> dict[str, Any]:
    # `bailout` is the radius squared. A whole count is half a step less than the smooth ones that it stands for.
    lead = count_lead(math.sqrt(abs(fields.get("bailout", parse_real, 4))), place.formula) - 0.5
    logmap = fields.get("logmap", lambda value: parse_integer(_LOGMAP_WORDS.get(value[:1], value)), "0")
    if not logmap:
        return even_cycles(_PERIOD, 0, lead)
    # From this count to the limit, the palette is spread by a logarithm, or by a square root if `logmap` is below -1.
    first = min(abs(logmap), place.max_iterations - 1) if abs(logmap) > 1 else 0
    counts = place.max_iterations - first

    def count_at(share: float) -> float:
        spread: float = counts * share**2 if logmap < _OLD_LOGMAP else counts**share
        return first + (spread if logmap == _OLD_LOGMAP else max(spread, share * MAP_COLORS))  # no colour is skipped

    return curved_cycle(count_at, 0, lead) or even_cycles(_PERIOD, 0, lead)
