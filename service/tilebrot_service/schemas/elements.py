"""Single values that a caller gives for an element: `insideValue` and a border's constant."""

import re
from decimal import Decimal
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import DataType, Record, element_bytes
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import TEXT_OR_NUMBER, parse_decimal

RGBA8 = np.dtype("V4")

_COLOR = re.compile(r"#?([0-9a-f]{6})([0-9a-f]{2})?")
_NOT_FINITE = re.compile(r"[+-]?(inf|infinity|nan)")
_LONGEST = 400  # characters: enough for the largest double, written out


def _text(value: object) -> str:
    """An element is kept as text until its type is known."""
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal) or len(str(value)) > _LONGEST:
        raise ValueError("must be a number, or for a colour rrggbb or rrggbbaa")
    return printable(value, _LONGEST).strip().lower().replace("\N{MINUS SIGN}", "-")


Element = Annotated[str, PlainValidator(_text), TEXT_OR_NUMBER]


def numpy_type(data_type: DataType | Record) -> np.dtype[Any]:
    if data_type in ("rgba8", "record"):
        return np.dtype(f"V{element_bytes(data_type)}")
    return np.dtype(data_type).newbyteorder("<")


def largest_exact_integer(dtype: np.dtype[Any]) -> int:
    return int(2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else np.iinfo(dtype).max)


def pack_element(text: str, dtype: np.dtype[Any], field: str) -> bytes:
    """The element as it lies in memory. A value that would wrap or saturate is refused."""
    try:
        return _color(text) if dtype == RGBA8 else np.array(_number(text, dtype), dtype).tobytes()
    except ValueError as error:
        raise RefusedError(field, str(error)) from None


def _color(text: str) -> bytes:
    if text == "0":
        return bytes(4)
    if not (match := _COLOR.fullmatch(text)):
        raise ValueError(f"must be a colour in hexadecimal, rrggbb or rrggbbaa, not '{printable(text)}'")
    return bytes.fromhex(match[1] + (match[2] or "ff"))


def _number(text: str, dtype: np.dtype[Any]) -> object:
    if dtype.kind == "c" and text.endswith(("j", "j)")):
        try:
            parts = complex(text.replace(" ", "+"))  # a query turns + into a space
        except ValueError:
            raise ValueError(f"'{printable(text)}' is not a complex number such as 1-2j") from None
        return complex(_float(repr(parts.real), dtype), _float(repr(parts.imag), dtype))
    if dtype.kind in "fc":
        return _float(text, dtype)
    if dtype.kind == "b":
        text, least, most = {"true": "1", "false": "0"}.get(text, text), 0, 1
    else:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    number = parse_decimal(text)
    if not least <= number <= most or number != number.to_integral_value():
        raise ValueError(f"{dtype.name} holds whole numbers from {least} to {most}, not {printable(text)}")
    return int(number)


def _float(text: str, dtype: np.dtype[Any]) -> Any:
    if _NOT_FINITE.fullmatch(text):
        return float(text)
    limits = np.finfo(dtype)
    with np.errstate(over="ignore"):
        number = limits.dtype.type(str(parse_decimal(text)))
    if not np.isfinite(number):
        raise ValueError(f"{dtype.name} holds numbers up to {limits.max:g}, inf and nan, not {printable(text)}")
    return number
