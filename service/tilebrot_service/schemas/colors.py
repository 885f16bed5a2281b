"""The two fields that map smooth values to cycles of the palette."""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from tilebrot_gpu.job import MAX_CURVE_VALUES, Curve
from tilebrot_service.schemas.base import is_word, printable
from tilebrot_service.schemas.numbers import parse_real

SHORTEST_PERIOD, LONGEST_PERIOD = 1e-3, 1e12


def _period(value: object) -> float | str:
    for word in ("fit", "equalize"):
        if is_word(value, word):
            return word
    if not SHORTEST_PERIOD <= (number := parse_real(value)) <= LONGEST_PERIOD:
        raise ValueError(f"must be fit, or from {SHORTEST_PERIOD:g} to {LONGEST_PERIOD:g}, not {printable(value)}")
    return number


def _curve(value: object) -> Curve | str:
    if is_word(value, "equalize"):
        return "equalize"
    parts = value.strip().removesuffix(",").split(",") if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or not 2 <= len(parts) <= MAX_CURVE_VALUES:
        raise ValueError(f"must be equalize, or 2 to {MAX_CURVE_VALUES} increasing numbers with commas between")
    curve = tuple(map(parse_real, parts))
    for low, high in pairwise(curve):
        if low >= high:
            raise ValueError(f"must increase, but {high:.15g} follows {low:.15g}; commas go only between numbers")
    if max(map(abs, curve)) > LONGEST_PERIOD:
        raise ValueError(f"its numbers must lie within {LONGEST_PERIOD:g} of 0")
    return curve


def curve_text(curve: Curve | str) -> str:
    return curve if isinstance(curve, str) else ",".join(repr(value).removesuffix(".0") for value in curve)


_PERIOD_SCHEMA = {"type": "number", "minimum": SHORTEST_PERIOD, "maximum": LONGEST_PERIOD}
ColorPeriod = Annotated[
    float | Literal["fit", "equalize"],
    PlainValidator(_period),
    WithJsonSchema({"anyOf": [_PERIOD_SCHEMA, {"type": "string", "enum": ["fit", "equalize"]}]}),
]
ColorCurve = Annotated[
    Curve | Literal["equalize"],
    PlainValidator(_curve),
    PlainSerializer(curve_text, when_used="json"),
    WithJsonSchema({"type": "string", "examples": ["0,20,100,1000"]}),
]
