"""How other programs go from a count to a place in their palette, as the fields of a request."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from tilebrot_gpu import job
from tilebrot_service.locations.formulas import Formula
from tilebrot_service.schemas.colors import LONGEST_PERIOD, SHORTEST_PERIOD

# For a colouring that Tilebrot cannot follow. As a period, so that a caller who gives one of their own replaces it.
EQUALIZED: Mapping[str, Any] = {"colorPeriod": "equalize"}

_OUR_RADIUS = job.Formula().escape_radius


def count_lead(escape_radius: float, formula: Formula) -> float:
    """By how much a smooth count at this radius exceeds that at Tilebrot's default, which a request keeps."""
    return math.log(math.log(max(escape_radius, 2)) / math.log(_OUR_RADIUS), formula.program.power)


def even_cycles(period: float, offset: float, lead: float) -> dict[str, Any]:
    """For a count that lies `count / period + offset` cycles along the palette."""
    if not SHORTEST_PERIOD <= period <= LONGEST_PERIOD:
        raise ValueError(f"a cycle of {period:g} iterations is out of range")
    return {"colorPeriod": period} | _offset(offset + lead / period)


def curved_cycle(count_at: Callable[[float], float], offset: float, lead: float) -> dict[str, Any] | None:
    """For a cycle that starts at `offset`, from the count at each share of it. None if no curve holds those counts."""
    last = job.MAX_CURVE_VALUES - 1
    try:
        counts = [round(count_at(index / last) - lead, 4) for index in range(last + 1)]
    except OverflowError:
        return None
    if counts[-1] <= LONGEST_PERIOD and all(low < high for low, high in pairwise(counts)):
        return {"colorCurve": counts} | _offset(offset)
    return None


def _offset(cycles: float) -> dict[str, Any]:
    return {"colorOffset": offset} if (offset := round(cycles % 1, 6)) else {}
