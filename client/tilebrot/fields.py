"""From Python's names and values to the API's."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from tilebrot.errors import refusal
from tilebrot.parts import Request, without

_DESCRIPTOR_FIELDS = ("rows", "columns", "matrices", "dataType", "rowBytes", "rowAlignment", "matrixBytes")


def as_json(value: object) -> Any:
    """Names lose their snake case and None is left out. A number that JSON cannot hold exactly becomes text."""
    match value:
        case np.ndarray() if not value.ndim:
            return as_json(value[()])
        case np.bool_() | np.integer():
            return value.item()
        case float():
            return float(value) if math.isfinite(value) else str(value)
        case str() | int() | None:
            return value
        case Mapping():
            return {_camel_case(str(name)): as_json(item) for name, item in value.items() if item is not None}
        case Iterable():
            return [as_json(item) for item in value]
        case _:
            return str(value)


def _camel_case(name: str) -> str:
    return re.sub("_([a-z])", lambda letter: letter[1].upper(), name)


def request_of(place: object, fields: Mapping[str, Any]) -> Request:
    """`place` is a region, several, or a whole request. `fields` go over it, and may name a descriptor's fields."""
    if isinstance(data_type := fields.get("data_type"), type | np.dtype):
        fields = {**fields, "data_type": np.dtype(data_type).name}
    given, request = as_json(fields), as_json(place)
    if not (isinstance(request, dict) and "region" in request):
        request = {"region": request}
    if "colorPeriod" in given or "colorCurve" in given:  # either takes the place of the other
        request = without(request, "colorPeriod", "colorCurve")
    request |= without(given, *_DESCRIPTOR_FIELDS)
    if layout := {name: given[name] for name in _DESCRIPTOR_FIELDS if name in given}:
        request["descriptor"] = request.get("descriptor", {}) | layout
    if isinstance(request.get("palette"), list):
        request["palette"] = ",".join(map(str, request["palette"]))
    return dict(request)


def with_plain_sizes(request: Request) -> Request:
    """The few fields by which a client cuts a request become integers. The service checks all the others."""
    plain = request | {"descriptor": _sized("descriptor", request.get("descriptor", {}))}
    if "window" in request:
        window = _sized("window", request["window"])
        plain["window"] = window | {name: _whole(f"window.{name}", window.get(name, 0), 0) for name in ("top", "left")}
    if "antialias" in request:
        plain["antialias"] = _whole("antialias", request["antialias"], 1)
    return plain


def _sized(field: str, fields: object) -> Request:
    if not isinstance(fields, dict):
        raise refusal(field, "must be a dictionary with rows and columns")
    return fields | {side: _whole(f"{field}.{side}", fields.get(side), 1) for side in ("rows", "columns")}


def _whole(field: str, value: object, least: int) -> int:
    if value is None:
        raise refusal(field, "is required")
    try:
        if least <= (number := Decimal(str(value))) < 2**63 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise refusal(field, f"must be a whole number from {least} up, not {value}")
