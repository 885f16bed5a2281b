import base64
import random
import tracemalloc
import zlib

import pytest
from gmpy2 import mpq
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.errors import ProblemError
from tilebrot_service.pyramids.ids import read_id, write_id
from tilebrot_service.pyramids.request import PyramidRequest
from tilebrot_service.runtime.connection import LONGEST_URL
from tilebrot_service.schemas.limits import DEFAULT_LIMITS

REGION = {"re": "-0.75", "im": "0.1", "span": "0.01"}
FIRST_FIELDS = {
    "region": {"re": "-1.25066", "im": "2.012e-20", "span": "1.7e-24", "rotation": 22.5, "mirror": True},
    "maxIterations": 12345,
    "escapeRadius": 1000.0,
    "power": 3,
    "juliaRe": "-0.8",
    "juliaIm": "0.156",
    "insideValue": "10203040",
    "palette": "001133 ffcc66 ffffff",
    "colorPeriod": 37.25,
    "colorOffset": 0.125,
    "shading": "relief",
    "antialias": 2,
    "device": "some-gpu",
    "localSize": [16, 4],
}
EVERY_FIELD = FIRST_FIELDS | {
    "region": FIRST_FIELDS["region"] | {"stretch": 2.5, "stretchAngle": -30},
    "formula": "burning-ship",
    "undecidedValue": "ff000080",
    "colorCurve": "-1,20.5,3e9",
    "lightAngle": 10,
    "shadingStrength": 0.5,
    "tileSize": 512,
}
VERSION_1 = (
    "1eAEFwcFuwyAMANC_8aUKMhDoLv6AnTZ10-4WMZ0rAhGQrdrX7z2uU7koD3KQWmn9Lechk9BYFyC10vq7dG0b-atxATb50SQ02i7L_ThBRuJDb"
    "rzpOcgiokHQnZxB62RxCFqHbvLF5RSy6NDjivA4i_LrTmhsiPA4i_JNaEHzAqUlLh_6J2Tjc4Wdn69TOk9tdZB1fg2wa--t02c_BQ4uMqcQorX"
    "eX3JOKcZLzjnnDEf7lU4eutBijQsYI_Q2eWqr5JwJML5503qnLkUlwzi4kjVXWdz6D-8BWxs"
)


def id_of(request):
    return write_id(PyramidRequest.read(request))


def forged(query):
    return "1" + base64.urlsafe_b64encode(zlib.compress(query)).decode().rstrip("=")


def assert_unknown(id):
    with pytest.raises(ProblemError) as raised:
        read_id(id, DEFAULT_LIMITS)
    assert raised.value.status == 404


def test_an_id_of_version_1_opens_whole():
    assert read_id(VERSION_1, DEFAULT_LIMITS) == PyramidRequest.read(FIRST_FIELDS)


def test_what_version_1_leaves_out_keeps_its_meaning():
    request = read_id(forged(b"im=0&palette=dusk&re=0&span=1"), DEFAULT_LIMITS)
    assert (request.max_iterations, request.escape_radius, request.power, request.antialias) == ("auto", 256, 2, 1)
    assert (request.color_period, request.color_offset, request.shading) == (None, 0, "none")
    assert (request.light_angle, request.shading_strength) == (135, 1)
    assert (request.region.rotation, request.region.mirror) == (0, False)


def test_an_id_keeps_every_field():
    others = {field.alias for field in PyramidRequest.model_fields.values()} - EVERY_FIELD.keys()
    assert others == {"value", "public", "descriptor", "border", "dpi"}
    assert read_id(id_of(EVERY_FIELD), DEFAULT_LIMITS) == PyramidRequest.read(EVERY_FIELD)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(-(10**60), 10**60), st.integers(1, 10**30), st.integers(54, 9000), st.floats(-1e9, 1e9))
def test_an_id_keeps_every_digit(center, span, places, rotation):
    region = {"re": f"{center}e-{places}", "im": f"{-center}e-54", "span": f"{span}e-{places}", "rotation": rotation}
    read = read_id(id_of({"region": region}), DEFAULT_LIMITS).region
    assert (read.re, read.im, read.span) == (mpq(center, 10**places), mpq(-center, 10**54), mpq(span, 10**places))
    assert read.rotation == rotation


@pytest.mark.parametrize(
    ("plain", "otherwise"),
    [
        ({}, {"region": {"span": 1e-2, "im": "+.10", "re": " \N{MINUS SIGN}0,75", "rotation": 0, "mirror": False}}),
        ({}, {"region": {"cx1": "-0.8", "cx2": "-0.7", "cy1": "0.095", "cy2": "0.105"}}),
        ({}, {"power": "2", "maxIterations": "AUTO", "value": "color", "palette": " Dusk", "device": ""}),
        ({"palette": "001133,ffcc66"}, {"palette": "#013, #FC6"}),
        ({"insideValue": "ff0000"}, {"insideValue": "#FF0000FF"}),
        ({"localSize": [8, 4], "colorPeriod": 10}, {"colorPeriod": "1e1", "localSize": "8x4"}),
    ],
)
def test_one_pyramid_has_one_id(plain, otherwise):
    assert id_of({"region": REGION} | otherwise) == id_of({"region": REGION} | plain)


def test_the_longest_id_leaves_room_in_a_request_line():
    dice = random.Random(1)

    def number():
        return "0." + "".join(dice.choices("0123456789", k=DEFAULT_LIMITS.max_digits))

    request = FIRST_FIELDS | {
        "region": {"re": number(), "im": number(), "span": number()},
        "juliaRe": number(),
        "juliaIm": number(),
        "palette": dice.randbytes(3 * 1024).hex(" ", 3),
    }
    id = id_of(request)
    assert len(id) < LONGEST_URL - 500
    assert read_id(id, DEFAULT_LIMITS) == PyramidRequest.read(request)
    with pytest.raises(RefusedError, match="too long"):
        id_of(request | {"colorCurve": sorted(dice.random() for _ in range(65))})


def test_a_damaged_id_never_opens_as_another_pyramid():
    id = id_of(EVERY_FIELD)
    for place in range(len(id) - 1):  # some bits of the last character are padding
        assert_unknown(id[:place])
        assert_unknown(id[:place] + id[place + 1 :])
    for wrong in (f"2{id[1:]}", f"{id}AAAA", id.swapcase(), f"{id}é", "1", forged(b"\xff"), forged(b"a=b&" * 1000)):
        assert_unknown(wrong)


def test_a_bomb_is_not_inflated():
    bomb = forged(b"im=0&span=1&re=0." + b"0" * 40_000_000)
    tracemalloc.start()
    try:
        assert_unknown(bomb)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("query", [b"re=0&im=0&span=1e-99999", b"re=0&im=0&span=1&antialias=99", b"re=0&im=0"])
def test_a_forged_id_is_held_to_the_limits(query):
    with pytest.raises(ValidationError):
        read_id(forged(query), DEFAULT_LIMITS)
