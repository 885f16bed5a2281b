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
