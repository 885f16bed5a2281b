"""What the map draws, and which tiles it asks for."""

import io
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from PIL import Image

from tests.support.server import as_array
from tests.viewer.browser import difference

RED, BLUE = "ff0000,ff0000", "0000ff,0000ff"
OUTSIDE = {"re": "1.513", "im": "1.507", "span": "0.0137"}


@pytest.mark.parametrize(
    ("region", "density"),
    [
        ({"re": "0", "im": "1", "span": "1e-300"}, 1),
        ({"re": "-0.6", "im": "0.55", "span": "0.7", "rotation": 35, "mirror": "true"}, 1),
        ({"re": "-0.6", "im": "0.55", "span": "0.7", "rotation": 90}, 2),
    ],
    ids=["deep", "turned and mirrored", "dense"],
)
def test_a_link_shows_the_same_picture_as_a_render(new_viewer, server, region, density):
    fields = {"colorPeriod": 20, "maxIterations": 2000}
    viewer = new_viewer(480, 320, device_scale_factor=density).open(server.url, **region, **fields).settle()
    shown = viewer.pixels()
    rendered = as_array(server.render(region, 320 * density, 480 * density, **fields))
    assert shown.shape == rendered.shape
    assert difference(shown, rendered) < 0.5 * min(difference(shown, np.roll(rendered, 3, axis)) for axis in (0, 1))
    assert all(f"tileSize={256 * density}" in url for url in viewer.tiles)


@pytest.mark.parametrize(
    "orientation",
    [
        {"rotation": 180},
        {"mirror": "true", "lightAngle": 30, "shadingStrength": 1.5},
        {"rotation": 35, "mirror": "true", "stretch": 3, "stretchAngle": 20},
        {"re": 0, "im": 1, "span": "1e-40", "rotation": -100, "stretch": 0.6, "stretchAngle": 70},
    ],
    ids=["turned", "mirrored", "stretched", "deep"],
)
def test_a_saved_picture_in_relief_is_the_one_on_the_screen(new_viewer, server, orientation):
    """The palette is one grey, so that all there is to see is the light."""
    place = {"re": "-0.6", "im": "0.55", "span": "0.7", "maxIterations": 300, "palette": "999999,999999"}
    viewer = new_viewer(400, 300).open(server.url, **place | orientation, shading="relief").settle()
    viewer.panel("Share")
    saved = np.asarray(Image.open(io.BytesIO(viewer.download("Save PNG"))).convert("RGBA"))
    asked = viewer.renders[-1]
    otherwise_lit = server.client.post("/v1/render", json=asked | {"lightAngle": asked.get("lightAngle", 135) + 30})
    shown = viewer.pixels()
    assert difference(shown, saved) < 0.4 * difference(shown, as_array(otherwise_lit))


def test_new_colours_load_the_views_own_tiles_first(calm, server):
    calm.open(server.url, **OUTSIDE, palette=RED).settle()
    finest = max(int(url.split("/")[5]) for url in calm.tiles)
    calm.requests.clear()
    calm.panel("Colour")
    with calm.moving():
        calm.press("ember")
    assert int(calm.tiles[0].split("/")[5]) == finest


@pytest.mark.parametrize("rotation", [0, 90, 23])
def test_a_fractional_zoom_leaves_no_hairline(new_viewer, server, rotation):
    viewer = new_viewer(701, 433, device_scale_factor=1.25)
    pixels = viewer.open(server.url, **OUTSIDE, rotation=rotation, palette=RED).settle().pixels()
    assert np.abs(pixels.astype(int) - (255, 0, 0, 255)).max() <= 2


def test_parents_stand_in_until_their_children_come(calm, server):
    calm.open(server.url, **OUTSIDE, palette=RED).settle()
    held = calm.hold("tiles/**")
    for key in ["+", "+", "ArrowLeft", "-", "-", "-"]:
        calm.page.keyboard.press(key)
        calm.frames()
        assert (calm.pixels() == (255, 0, 0, 255)).all()
    assert held


def test_a_tile_in_old_settings_is_never_drawn(calm, server):
    calm.open(server.url, **OUTSIDE, palette=RED).settle()
    held = calm.hold("tiles/**")
    calm.page.keyboard.press("+")
    calm.until(lambda: held)
    calm.open(server.url, **OUTSIDE, palette=BLUE)
    calm.until(lambda: "0000ff" in held[-1].request.url)
    assert not calm.pixels().any()
    assert (calm.pixels("#afterimage")[..., 3] == 255).all(), "the window went blank"
    calm.page.unroute_all()  # which lets the held tiles go on
    assert (calm.settle().pixels() == (0, 0, 255, 255)).all()
    assert calm.page.is_hidden("#afterimage")


def test_the_centre_loads_first_and_a_fast_pan_aborts_what_it_leaves(calm, server):
    held = calm.hold("tiles/**")
    calm.open(server.url, **OUTSIDE).until(lambda: len(held) >= 5)
    first = list(calm.tiles)
    z, x, y = map(int, re.search(r"tiles/(\d+)/(\d+)/(\d+)", first[0]).groups())
    assert (x, y) == (int(3.513 / 4 * 2**z), int(0.493 / 4 * 2**z))
    for _ in range(8):
        calm.page.mouse.move(700, 300)
        calm.page.mouse.down()
        calm.page.mouse.move(10, 300)
        calm.page.mouse.up()
    calm.until(lambda: set(first) <= {request.url for request in calm.aborted})


def test_deep_tiles_share_one_hint_across_levels_and_shallow_ones_have_none(calm, server):
    def hints():
        return {tuple(parse_qs(urlsplit(url).query).get("near", ())) for url in calm.tiles}

    calm.open(server.url, **OUTSIDE).settle()
    assert hints() == {()}
    calm.requests.clear()
    for span in ("1e-20", "1e-40"):
        calm.open(server.url, **OUTSIDE | {"span": span}).frames()
        calm.settle()
    assert [len(hint) for hint in hints()] == [1]


def test_an_idle_viewer_asks_for_nothing_and_draws_nothing(viewer, server):
    viewer.open(server.url).settle()
    asked = len(viewer.tiles)
    viewer.page.evaluate("() => { window.frames_ = 0; window.requestAnimationFrame = () => window.frames_++; }")
    viewer.page.mouse.move(300, 300)
    viewer.page.wait_for_timeout(700)
    assert (len(viewer.tiles), viewer.renders, viewer.page.evaluate("frames_")) == (asked, [], 0)
