"""The main gestures in a second engine."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from tests.support.server import as_array, wait_until
from tests.viewer.browser import difference
from tests.viewer.firefox import FIREFOX, firefox

REGION = {"re": "-0.6", "im": "0.55", "span": "0.8", "rotation": "20", "stretch": "2", "stretchAngle": "10"}
DOWN, UP = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
STILL = {"type": "pause", "duration": 150}  # so that a drag is no throw


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    if not FIREFOX:
        pytest.skip("needs firefox on PATH")
    with firefox(tmp_path_factory.mktemp("firefox")) as window:
        yield window


@pytest.fixture
def window(running, server):
    yield running.open(server.url, **REGION, maxIterations=100)
    assert running.errors == []


def to(x, y):
    return {"type": "pointerMove", "x": x, "y": y}


def pointer(kind, *actions):
    return {"type": "pointer", "parameters": {"pointerType": kind}, "actions": actions}


def key(value):
    return {"type": "key", "actions": [{"type": kind, "value": value} for kind in ("keyDown", "keyUp")]}


def test_the_picture_is_the_one_that_a_render_gives(window, server):
    url = window.evaluate("document.getElementById('map').toDataURL()")
    shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))
    rendered = as_array(server.render(REGION, window.height, window.width, maxIterations=100))
    assert difference(shown, rendered) < 0.5 * difference(shown, np.roll(rendered, 3, 1))


def test_the_mouse_drags_wheels_double_clicks_and_draws_a_box(window):
    point = window.point(200, 150)
    window.act(pointer("mouse", to(200, 150), DOWN, to(230, 170), to(300, 220), STILL, UP))
    assert window.position(point) == pytest.approx((300, 220), abs=0.01)
    window.act({"type": "wheel", "actions": [{"type": "scroll", "x": 300, "y": 220, "deltaX": 0, "deltaY": -200}]})
    assert (float(window.span), *window.position(point)) == pytest.approx((0.4, 300, 220), abs=0.01)
    window.act(pointer("mouse", to(300, 220), DOWN, UP, DOWN, UP))
    assert (float(window.span), *window.position(point)) == pytest.approx((0.2, 300, 220), abs=0.01)
    window.act(key("b"), pointer("mouse", to(250, 170), DOWN, to(280, 200), to(350, 270), UP))
    wait_until(lambda: float(window.span) == pytest.approx(0.05))
    assert window.position(point) == pytest.approx((300, 200), abs=0.01)


def test_two_fingers_pinch_and_keys_and_back_work(window):
    start, point = window.link, window.point(250, 200)
    window.act(*(pointer("touch", to(300 + side, 200), DOWN, to(300 + 2 * side, 200), UP) for side in (-50, 50)))
    assert window.position(point) == pytest.approx((200, 200), abs=0.01)
    pinched = window.link
    window.act(key("]"))
    assert window.link["rotation"] == "35"
    for link in (pinched, start):
        window.evaluate("history.back()")
        wait_until(lambda link=link: window.link == link)
    wait_until(lambda: window.evaluate("document.getElementById('readout-zoom').textContent") == "5")
