"""Numbers as people type them, and coordinates that keep every digit."""

import functools
import json
import math
import re
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

from gmpy2 import mpq, mpz, remove
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo, WithJsonSchema

from tilebrot_service.schemas.base import Reading, printable

# A few bytes such as 1e-19999 stand for thousands of digits, so the size of a body does not bound a batch's digits.
MOST_DIGITS_IN_A_REQUEST = 20_000_000

_LONG_INTEGER = 30  # digits. `int` refuses thousands, and only a coordinate has use for this many
_DECIMAL = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][ +-]?\d+)?", re.ASCII)  # a query turns + into a space
_PLAIN = re.compile(r"-?\d{1,9}(?:\.\d{1,40})?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+", re.ASCII)


def parse_decimal(value: object) -> Decimal:
    """A JSON number or typed text, exactly. A `Decimal` stays small whatever its exponent, so it is safe to compare."""
    if isinstance(value, Decimal) and value.is_finite():
        return value
    if isinstance(value, bool) or not isinstance(value, (str, int, float, Decimal)):
        raise ValueError("must be a number, or a string that holds one")
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    if "," in text and _THOUSANDS.fullmatch(text):
        raise ValueError(
            f"the comma in {printable(text)} could mark thousands or decimals; leave it out, or write a decimal point"
        )
    if not _DECIMAL.fullmatch(text):
        raise ValueError(f"'{printable(text)}' is not a decimal number such as 12, -0.75 or 1e-50")
    try:
        return Decimal(text.replace(",", ".").replace(" ", "+"))
    except InvalidOperation:
        raise ValueError(f"the exponent of {printable(text)} is far too large") from None


def parse_integer(value: object) -> int:
    number = parse_decimal(value)
    if number.copy_abs() >= 2**64:
        raise ValueError(f"{printable(value)} is far too large")
    if number != number.to_integral_value():
        raise ValueError(f"must be a whole number, not {printable(value)}")
    return int(number)


def parse_real(value: object) -> float:
    number = float(parse_decimal(value))
    if not math.isfinite(number):
        raise ValueError(f"{printable(value)} is far too large")
    return number


def parse_flag(value: object) -> object:
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return printable(value.strip())  # pydantic knows the usual words
    raise ValueError("must be true or false")


def parse_json(body: bytes | bytearray | str) -> Any:
    """JSON whose numbers keep every digit: those that `int` does not cover become `Decimal`."""
    try:
        return json.loads(body, parse_float=Decimal, parse_int=_json_integer)
    except InvalidOperation:
        raise ValueError("has a number whose exponent is far too large") from None


def _json_integer(text: str) -> int | Decimal:
    return int(text) if len(text) < _LONG_INTEGER else Decimal(text)


def _short_decimal(value: object, reading: Reading) -> Decimal:
    if isinstance(value, (str, Decimal)) and (length := len(str(value).strip())) > 2 * reading.limits.max_digits + 100:
        raise ValueError(f"has {length:,} characters; the most is {reading.limits.max_digits:,} digits")
    return parse_decimal(value)


def _exact(number: Decimal, reading: Reading) -> mpq:
    if not number:
        return mpq(0)
    digits = max(number.adjusted() + 1, 0) + max(-int(number.as_tuple().exponent), 0)
    if digits > reading.limits.max_digits:
        raise ValueError(f"has {digits:,} digits when written out; the most is {reading.limits.max_digits:,}")
    reading.digits += digits
    if reading.digits > MOST_DIGITS_IN_A_REQUEST:
        raise ValueError(f"takes the request past {MOST_DIGITS_IN_A_REQUEST:,} digits in all; send fewer regions")
    return mpq(f"{number:f}")


def _plain(value: object, reading: Reading) -> mpq | None:
    """A quick way for the usual short number, of which a batch may have thousands. None for any other."""
    if (
        type(value) in (str, Decimal)
        and _PLAIN.fullmatch(text := str(value))
        and len(text) <= reading.limits.max_digits
    ):
        return mpq(text)
    return None


@functools.cache
def rational(limit: Decimal) -> mpq:
    return mpq(limit)


def read_coordinate(value: object, info: ValidationInfo) -> mpq:
    reading = Reading.of(info)
    if (plain := _plain(value, reading)) is not None and abs(plain) <= rational(reading.limits.max_coordinate):
        return plain
    number = _short_decimal(value, reading)
    if number.copy_abs() > reading.limits.max_coordinate:
        raise ValueError(f"must lie within {reading.limits.max_coordinate:g} of 0, not at {printable(value)}")
    return _exact(number, reading)


def _span(value: object, info: ValidationInfo) -> mpq:
    reading = Reading.of(info)
    least, most = reading.limits.min_span, reading.limits.max_span
    if (plain := _plain(value, reading)) is not None and rational(least) <= plain <= rational(most):
        return plain
    number = _short_decimal(value, reading)
    if not least <= number <= most:
        raise ValueError(f"must be from {least:g} to {most:g}, not {printable(value)}")
    return _exact(number, reading)


def _decimal_text(scaled: mpz, places: int) -> str:
    """The text of `scaled / 10**places`."""
    if not scaled:
        return "0"
    digits, zeros = remove(scaled, 10)
    number = Decimal(f"{digits}e{zeros - places}")
    return f"{number:f}" if zeros >= places else f"{number:g}"


def format_coordinate(value: mpq, pixel: mpq) -> str:
    """`value` as responses give it: rounded to a millionth of `pixel`, the size of one pixel."""
    places = max(0, math.ceil((pixel.denominator.bit_length() - pixel.numerator.bit_length() + 1) * math.log10(2)) + 6)
    return _decimal_text(round(value * mpz(10) ** places), places)


def format_exact(value: mpq) -> str:
    """Every digit of a number whose decimal expansion ends, as that of any typed coordinate does."""
    places = max(remove(value.denominator, 2)[1], remove(value.denominator, 5)[1])
    return _decimal_text(round(value * mpz(10) ** places), places)


TEXT_OR_NUMBER = WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}]})

Coordinate = Annotated[
    mpq, PlainValidator(read_coordinate), PlainSerializer(format_exact, when_used="json"), TEXT_OR_NUMBER
]
Span = Annotated[mpq, PlainValidator(_span), PlainSerializer(format_exact, when_used="json"), TEXT_OR_NUMBER]

# Put these after any bounds, as in `Annotated[int, Field(ge=1), WHOLE]`, so that the bounds reach the OpenAPI document.
WHOLE = BeforeValidator(parse_integer)
REAL = BeforeValidator(parse_real)
Flag = Annotated[bool, BeforeValidator(parse_flag)]
Positive = Annotated[int, Field(ge=1), WHOLE]
Natural = Annotated[int, Field(ge=0), WHOLE]
