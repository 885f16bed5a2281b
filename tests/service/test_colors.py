"""Colour, shading, `fit` and `equalize` against their oracles."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from tests.support import colors
from tests.support.oracles import Grid, shallow_truth, tile_region
from tests.support.server import as_array

PLACE = {"re": "-0.74", "im": "0.16", "span": "0.1"}
ROWS, LIMIT = 37, 300
PALETTE = "102040,e0c060,f0f0f0,803020"
# The palette is held in 1,024 steps, and levels are rounded.
LEVELS = 1.2
CURVE = (25, 30.5, 31, 60, 140)


def draw(server, region=PLACE, rows=ROWS, columns=53, **fields):
    response = server.render(region, rows, columns, **{"maxIterations": LIMIT, "palette": PALETTE} | fields)
    return as_array(response)[..., :3].astype(float)


def plain_colors(truth, cycles_of=colors.default_cycles, palette=PALETTE):
    escaped = np.isfinite(truth.smooth)
    return colors.palette_colors(palette, cycles_of(np.where(escaped, truth.smooth, 0))) * escaped[..., None]


def calm(truth):
    """Pixels whose smooth value doubles are sure of."""
    sure = truth.steady & (truth.smooth_slack < 0.5)
    assert sure.mean() > 0.5
    return sure


# Rows of whole vectors have a loop of their own.
@pytest.mark.parametrize("columns", [53, 56])
@pytest.mark.parametrize(
    ("fields", "cycles_of"),
    [
        ({}, colors.default_cycles),
        ({"colorOffset": -1.3}, lambda smooth: colors.default_cycles(smooth) - 1.3),
        ({"colorPeriod": 17.5}, lambda smooth: smooth / 17.5),
        ({"colorPeriod": 0.4, "colorOffset": 0.25}, lambda smooth: smooth / 0.4 + 0.25),
        ({"colorCurve": "25, 30.5,31,60,140,"}, lambda smooth: colors.curve_cycles(smooth, CURVE)),
        ({"colorCurve": [-3, 40], "colorOffset": 0.6}, lambda smooth: (smooth + 3) / 43 + 0.6),
    ],
)
def test_each_mapping(server, fields, cycles_of, columns):
    truth = shallow_truth(PLACE, ROWS, columns, LIMIT)
    errors = draw(server, columns=columns, **fields) - plain_colors(truth, cycles_of)
    assert np.abs(errors[calm(truth)]).max() < LEVELS


def test_named_palettes_have_the_colours_that_are_listed(server):
    truth = shallow_truth(PLACE, ROWS, 53, LIMIT)
    first, *_, last = server.client.get("/v1/palettes").json()["palettes"]
    for name, listed in ((None, first), (last["name"], last)):
        expected = plain_colors(truth, palette=",".join(listed["colors"]).replace("#", ""))
        assert np.abs(draw(server, palette=name) - expected)[calm(truth)].max() < 2


def test_antialiasing_averages_light(server):
    truth = shallow_truth(PLACE, 3 * 20, 3 * 24, LIMIT)
    expected = colors.to_levels(colors.averaged(colors.to_light(plain_colors(truth)), 3))
    sure = colors.averaged(truth.steady[..., None], 3)[..., 0] == 1
    assert sure.mean() > 0.4
    assert np.abs(draw(server, rows=20, columns=24, antialias=3) - expected)[sure].max() < 2


@pytest.mark.parametrize(
    ("shading", "turned", "fields"),
    [
        ("edges", {}, {}),
        ("edges", {}, {"shadingStrength": 0.4}),
        ("relief", {}, {}),
        ("relief", {}, {"lightAngle": -20, "shadingStrength": 1.7}),
        ("relief", {"rotation": 50, "mirror": True}, {"lightAngle": 70}),
    ],
)
def test_shading(server, shading, turned, fields):
    region = PLACE | turned
    grid, truth = Grid.of(region, ROWS, 53), shallow_truth(region, ROWS, 53, LIMIT)
    outward = colors.outward(grid.points(), LIMIT) / grid.turn
    angle = np.angle(outward.conj() if grid.mirror else outward) - np.radians(fields.get("lightAngle", 135))
    shade = colors.brightness(shading, truth.distance, np.cos(angle), fields.get("shadingStrength", 1))
    expected = colors.to_levels(colors.to_light(plain_colors(truth)) * shade[..., None])
    assert np.abs(draw(server, region, shading=shading, **fields) - expected)[calm(truth)].max() < 2.5


def test_shading_of_no_strength_is_none(server):
    assert np.array_equal(draw(server, shading="relief", shadingStrength=0), draw(server))


def test_fit_spreads_a_cycle_over_the_middle_nine_tenths(server):
    smooth = shallow_truth(PLACE, ROWS, 53, LIMIT).smooth
    low, high = np.percentile(smooth[np.isfinite(smooth)], [5, 95])
    fitted = server.render(PLACE, ROWS, 53, maxIterations=LIMIT, palette=PALETTE, colorPeriod="fit")
    period = float(fitted.headers["x-color-period"])
    assert period == pytest.approx(high - low, rel=0.01)
    assert np.array_equal(as_array(fitted)[..., :3], draw(server, colorPeriod=period))


@pytest.mark.parametrize("field", ["colorCurve", "colorPeriod"])
def test_equalize_shares_the_palette_out_evenly(server, field):
    region, smooth = tile_region(4, 4, 7), shallow_truth(tile_region(4, 4, 7), 64, 64, LIMIT).smooth
    response = server.render(region, 64, 64, maxIterations=LIMIT, **{field: " Equalize"})
    text = response.headers["x-color-curve"]
    cycles = colors.curve_cycles(smooth[np.isfinite(smooth)], [float(value) for value in text.split(",")])
    shares, _ = np.histogram(cycles, 8, (0, 1), density=True)
    assert np.abs(shares - 1).max() < 0.05

    tile = server.client.get("/v1/tiles/4/4/7.png", params={"tileSize": 64, "maxIterations": LIMIT, "colorCurve": text})
    assert np.array_equal(as_array(tile), as_array(response))
    carried = json.loads(Image.open(io.BytesIO(response.content)).text["Tilebrot"])["request"]
    assert carried["colorCurve"] == text and "colorPeriod" not in carried


def test_windows_and_pyramids_are_equalized_as_the_whole_is(server):
    whole = server.render(PLACE, 256, 256, maxIterations=LIMIT, colorCurve="equalize")
    window = {"top": 200, "left": 10, "rows": 20, "columns": 30}
    part = server.render(PLACE, 256, 256, maxIterations=LIMIT, colorCurve="equalize", window=window)
    assert np.array_equal(as_array(part), as_array(whole)[200:220, 10:40])

    def pyramid(curve):
        body = {"region": PLACE, "maxIterations": LIMIT, "colorCurve": curve}
        return server.client.post("/v1/pyramids", json=body).raise_for_status().json()

    assert pyramid("equalize") == pyramid(whole.headers["x-color-curve"])


def test_ties_are_set_apart(server):
    """Of two pixels that mirror each other and one more, most quantiles are one value."""
    regions = [{"re": re, "im": "0", "span": "1e-9"} for re in ("1", "1", "1", "3")]
    response = server.render(regions, 1, 1, value="color", format="npy", colorCurve="equalize")
    assert np.diff([float(value) for value in response.headers["x-color-curve"].split(",")]).min() > 0


@pytest.mark.parametrize("centre", ["0", "1"])
def test_a_flat_picture_keeps_the_default_colours(server, centre):
    flat = {"re": centre, "im": "0", "span": "1e-8"}
    response = server.render(flat, 8, 8, colorCurve="equalize")
    assert "x-color-curve" not in response.headers and b"equalize" not in response.content
    assert np.array_equal(as_array(response), as_array(server.render(flat, 8, 8)))


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"colorCurve": "1,2", "colorPeriod": 5}, "colorCurve"),
        ({"colorCurve": "1,2,2"}, "colorCurve"),
        ({"colorCurve": "7"}, "colorCurve"),
        ({"colorCurve": ",".join(map(str, range(66)))}, "colorCurve"),
        ({"colorCurve": "1,nan"}, "colorCurve"),
        ({"colorCurve": "1,1e300"}, "colorCurve"),
        ({"colorCurve": "equalize"}, "colorCurve"),
        ({"colorPeriod": "equalize"}, "colorPeriod"),
        ({"shadingStrength": 2.1}, "shadingStrength"),
        ({"undecidedValue": "inf"}, "undecidedValue"),
    ],
)
def test_what_a_tile_refuses(server, fields, field):
    response = server.client.get("/v1/tiles/0/0/0.png", params=fields)
    assert response.status_code == 422 and response.json()["errors"][0]["field"] == field
