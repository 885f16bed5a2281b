import numpy as np
import pytest

from tests.support.server import as_array
from tilebrot_gpu.job import MAX_PALETTE_COLORS
from tilebrot_service.palettes import BUILTIN, DEFAULT_PALETTE, resolve_palette
from tilebrot_service.palettes.oklab import from_oklab, to_oklab

# Viénot, Brettel and Mollon (1999), on linear RGB.
DICHROMATS = {
    "protanope": [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
    "deuteranope": [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
}


def colors(name):
    return np.frombuffer(resolve_palette(name), np.uint8).reshape(-1, 3)


def contrasts(palette):
    """Between each colour and the one a sixteenth of the cycle on."""
    lab = to_oklab(palette)
    return np.linalg.norm(lab - np.roll(lab, len(lab) // 16, axis=0), axis=1)


def test_oklab_has_the_published_value_for_red_and_comes_back():
    assert to_oklab(np.array([[255, 0, 0]], np.uint8))[0] == pytest.approx([0.62796, 0.22486, 0.12585], abs=1e-4)
    any_colors = np.random.default_rng(1).integers(0, 256, (500, 3), np.uint8)
    assert np.array_equal(from_oklab(to_oklab(any_colors)), any_colors)


@pytest.mark.parametrize("name", BUILTIN)
def test_a_palette_has_no_step_even_where_it_wraps(name):
    lab = to_oklab(colors(name))
    assert np.linalg.norm(lab - np.roll(lab, 1, axis=0), axis=1).max() < 0.02


@pytest.mark.parametrize("name", [name for name, palette in BUILTIN.items() if palette.color_blind_safe])
@pytest.mark.parametrize("dichromat", DICHROMATS)
def test_a_safe_palette_keeps_its_contrasts(name, dichromat):
    light = ((colors(name) / 255) ** 2.2 @ np.transpose(DICHROMATS[dichromat])).clip(0, 1)
    seen = np.rint(255 * light ** (1 / 2.2)).astype(np.uint8)
    assert (contrasts(seen) > 0.7 * contrasts(colors(name)) - 0.01).all()  # 0.02 is just noticeable


def test_names_and_colors_may_be_typed_loosely():
    assert resolve_palette(" EMBER ") == resolve_palette("ember")
    assert resolve_palette("#FF8000, 0a1 ,") == bytes([255, 128, 0, 0, 170, 17])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("embers", "one of dusk, ember"), ("", "not a palette"), ("fff,12345", "'12345' is not a colour")],
)
def test_a_wrong_palette_is_explained(text, cause):
    with pytest.raises(ValueError, match=cause):
        resolve_palette(text)


def test_the_number_of_colors_is_limited():
    assert len(resolve_palette("fff," * MAX_PALETTE_COLORS)) == 3 * MAX_PALETTE_COLORS
    with pytest.raises(ValueError, match="too many"):
        resolve_palette("fff," * (MAX_PALETTE_COLORS + 1))


def test_the_listed_colors_are_those_that_a_render_uses(server):
    listing = server.client.get("/v1/palettes").json()
    first = listing["palettes"][0]
    assert listing["default"] == first["name"] == DEFAULT_PALETTE
    region = {"re": "-0.7", "im": "0", "span": "3"}
    spelt = server.render(region, 30, 40, palette=",".join(first["colors"]))
    assert np.array_equal(as_array(spelt), as_array(server.render(region, 30, 40)))
