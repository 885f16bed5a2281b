"""Regions about one centre, in decimals that keep every digit of it."""

import decimal
from decimal import Decimal
from typing import Any

Region = dict[str, Any]  # as the service writes it

_EXACT = decimal.Context(prec=decimal.MAX_PREC)  # for sums and products, which end


def height_of(region: Region) -> Decimal:
    return Decimal(region["span"]) if "span" in region else Decimal(region["cy2"]) - Decimal(region["cy1"])


def widened(region: Region, across: Decimal, down: Decimal) -> Region:
    """So many times as wide and as tall. A region by centre takes its width from the picture's shape."""
    if "span" in region:
        return region | {"span": str(Decimal(region["span"]) * down)}
    edges = {}
    for low, high, factor in ("cx1", "cx2", across), ("cy1", "cy2", down):
        growth = (Decimal(region[high]) - Decimal(region[low])) * (factor - 1) / 2
        edges[low] = str(_EXACT.subtract(Decimal(region[low]), growth))
        edges[high] = str(_EXACT.add(Decimal(region[high]), growth))
    return edges


def turned(region: Region, degrees: float, aspect: float) -> Region:
    """With the picture's axes turned anticlockwise as they are seen. `aspect` is its columns over its rows."""
    if "span" not in region:
        region = _by_centre(region, aspect)
    degrees = -degrees if region.get("mirror") else degrees
    region = region | {"rotation": region.get("rotation", 0) + degrees}
    return region | {"stretchAngle": region.get("stretchAngle", 0) - degrees} if "stretch" in region else region


def _by_centre(region: Region, aspect: float) -> Region:
    left, right, bottom, top = (Decimal(region[edge]) for edge in ("cx1", "cx2", "cy1", "cy2"))
    stretch = ((right - left) / (top - bottom) / Decimal(aspect)).sqrt()
    re, im = (_EXACT.multiply(_EXACT.add(*edges), Decimal("0.5")) for edges in ((left, right), (bottom, top)))
    return {"re": str(re), "im": str(im), "span": str((top - bottom) * stretch), "stretch": float(stretch)}


def at_depth(region: Region, depth: float) -> Region:
    """So many doublings wider."""
    factor = 2 ** Decimal(depth)
    return widened(region, factor, factor)
