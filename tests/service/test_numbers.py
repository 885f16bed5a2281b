"""Numbers as people type them, and coordinates as responses give them."""

import random
from fractions import Fraction

import pytest
from gmpy2 import mpq
from pydantic import ValidationError

from tilebrot_service.schemas.numbers import format_coordinate, format_exact, parse_json
from tilebrot_service.schemas.region import CenterRegion


def coordinate(value):
    return CenterRegion.read({"re": value, "im": 0, "span": 1}).re


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1E-50", Fraction(1, 10**50)),
        ("+.5", Fraction(1, 2)),
        (" \t-0.75\r\n", Fraction(-3, 4)),
        ("\N{NO-BREAK SPACE}2.", 2),
        ("\N{MINUS SIGN}1.5e\N{MINUS SIGN}1", Fraction(-3, 20)),
        ("-0,75", Fraction(-3, 4)),
        ("0,125", Fraction(1, 8)),
        ("1,2500", Fraction(5, 4)),
        ("0e999999999", 0),
        ("1e 7", 10**7),
        (0.1, Fraction(1, 10)),
    ],
)
def test_typed_forms(typed, meant):
    assert coordinate(typed) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("10,000", "thousands"),
        ("1,000,000", "thousands"),
        ("1e999999999", "within"),
        ("1e-999999999", "digits"),
        ("1e" + "9" * 50, "exponent"),
        ("0." + "1" * 20_001, "digits"),
        ("10000000.1", "within"),
        ("nan", "not a decimal"),
        ("1_0", "not a decimal"),
        ("1/3", "not a decimal"),
        ("", "not a decimal"),
        (True, "must be a number"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_refused_forms_name_the_cause(typed, cause):
    with pytest.raises(ValidationError, match=cause):
        coordinate(typed)


def test_a_json_number_keeps_all_of_20000_digits():
    digits = "".join(random.Random(1).choices("123456789", k=20_000))
    value = coordinate(parse_json(f"0.{digits}"))
    assert value == mpq(f"{digits}/1{'0' * 20_000}")
    assert format_exact(value) == f"0.{digits}"


def test_responses_round_to_a_millionth_of_a_pixel():
    rng = random.Random(2)
    for _ in range(200):
        pixel = mpq(rng.randint(1, 999), 7) * mpq(10) ** rng.randint(-400, 3)
        value = mpq(rng.randint(-(10**9), 10**9), 3**17)
        text = format_coordinate(value, pixel)
        assert abs(coordinate(text) - value) <= pixel / 10**6
        assert len(text) < 14 + len(str(int(1 / pixel)))
