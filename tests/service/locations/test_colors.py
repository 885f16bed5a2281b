"""A file's colours, against where its own program puts a count in its palette."""

import math

import numpy as np
import pytest

from tests.support.places import F3, KFR, only, par
from tests.support.samples import sample

COLORS = "Colors: 255,0,0,0,128,255,\n"


def cycles(request, smooth):
    if curve := request.get("colorCurve"):
        values = [float(value) for value in curve.split(",")]
        assert values[0] <= smooth <= values[-1]
        return np.interp(smooth, values, np.linspace(0, 1, len(values))) + request.get("colorOffset", 0)
    return smooth / request["colorPeriod"] + request.get("colorOffset", 0)


def assert_same_place_in_cycle(ours, theirs):
    assert abs((ours - theirs + 0.5) % 1 - 0.5) < 0.004


@pytest.mark.parametrize(
    ("settings", "step"),
    [  # Escaping to 10,000 takes 0.73 more steps than to 256, and escaping to 2 takes 3 fewer.
        ("IterDiv: 0.01\nColorOffset: 300", lambda smooth: (smooth + 0.732) / 0.01 + 300),
        ("IterDiv: 0.01\nBailoutRadiusPreset: 1", lambda smooth: (smooth - 3) / 0.01),
        ("IterDiv: 0.01\nColorMethod: 1", lambda smooth: math.sqrt(smooth + 0.732) / 0.01),
        ("IterDiv: 0.002\nColorMethod: 3\nColorOffset: 9", lambda smooth: math.log(smooth + 0.732) / 0.002 + 9),
    ],
)
def test_kalles_fraktalers_cycle(settings, step):
    request = only(KFR + COLORS + settings).request
    assert request["palette"] == "0000ff,ff8000"
    for smooth in 15, 27.5, 60:
        assert_same_place_in_cycle(cycles(request, smooth), step(smooth) / 1024)


def test_colour_by_distance_keeps_to_the_part_of_a_long_palette_that_it_reaches():
    greys = "".join(f"{level},{level},{level}," for level in range(256))
    request = only(f"{KFR}Colors: {greys}\nColorMethod: 5\nIterDiv: 128\nColorOffset: 1020").request
    assert (request["palette"], request["colorPeriod"]) == ("ffffff,000000,010101", "equalize")


def test_slopes_and_the_inside():
    request = only(sample("hybrid.kfr")).request
    wanted = {"shading": "relief", "lightAngle": 90, "shadingStrength": 0.4, "insideValue": "0a141e"}
    assert wanted.items() <= request.items()


def test_fractints_colours():
    request = only(par("colors=00z<126>zz0<127>z00 inside=255")).request
    colors = request["palette"].split(",")
    assert (len(colors), colors[0], colors[127], colors[191], colors[255]) == (
        256,
        "0000ff",
        "ffff00",
        "ff8000",
        "ff0000",
    )
    assert request["insideValue"] == "ff0000"
    for count in 10, 200, 10_000:  # its count is whole, and is for a radius of 2
        assert_same_place_in_cycle(cycles(request, count + 3.5), ((count - 1) % 255 + 1) / 256)
    assert only(par("colors=#0a0B0cA`a")).request["palette"].split(",")[:3] == ["0a0b0c", "28969a", "282828"]


@pytest.mark.parametrize(
    ("logmap", "share"),
    [
        ("yes", lambda count: math.log(count) / math.log(9000)),
        ("1000", lambda count: math.log(count - 1000) / math.log(8000)),
        ("-1000", lambda count: math.sqrt((count - 1000) / 8000)),
    ],
)
def test_fractints_logmap(logmap, share):
    request = only(par(f"colors=000<254>zzz maxiter=9000 logmap={logmap}")).request
    for count in 1500, 4000, 8000:
        assert_same_place_in_cycle(cycles(request, count + 3.5), share(count))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (KFR + COLORS + "ColorMethod: 7", "by distance"),
        (KFR + COLORS + "ColorMethod: 3", "ColorMethod 3"),
        (KFR + "MultiColor: 1\nTextureEnabled: 1", "waves (MultiColor), a texture"),
        (KFR + "Colors: 1,2", "could not be read (Colors: 2 numbers"),
        (F3 + 'colour.shader = "vec3 colour(void) {}"', "shader"),
        ('real = "0"\niteration_division = 3', "iteration_division"),
        ("(initstate)(palette 1 2 0)(incoloring 0)(outcoloring 3)", ": palette, outcoloring"),
        (par("outside=real inside=bof60 colors=@gold.map"), "outside=real, inside=bof60, colors=@gold.map"),
        (par("colors=00z<12>"), "could not be read"),
    ],
)
def test_colouring_that_is_left_out_is_named(text, named):
    [note] = only(text).notes
    assert named in note
