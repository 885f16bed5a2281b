from fractions import Fraction

import pytest
from playwright.sync_api import expect

from tests.viewer.browser import Hand

START = {"re": "-0.75", "im": "0.25", "span": "2", "maxIterations": 50}
DEEP = {"re": "0", "im": "1", "span": "1e-300", "maxIterations": 50}
STRETCHED = DEEP | {"rotation": "20", "mirror": "true", "stretch": "900", "stretchAngle": "31.5"}


@pytest.mark.parametrize("thrown", [False, True])
def test_a_drag_carries_the_point_and_a_throw_carries_it_further(viewer, server, thrown):
    grabbed = viewer.open(server.url, **START).settle().point(300, 250)
    hand = Hand(viewer)
    with viewer.moving():
        hand.mouse("mousePressed", 300, 250)
        for step in range(1, 7):
            hand.mouse("mouseMoved", 300 + 20 * step, 250 + 10 * step)
        if not thrown:
            hand.pause()
        hand.mouse("mouseReleased", 420, 310)
    x, y = viewer.position(grabbed)
    assert y - 250 == pytest.approx((x - 300) / 2, abs=0.01)
    assert x > 520 if thrown else x == pytest.approx(420, abs=0.01)


@pytest.mark.parametrize("start", [START, STRETCHED], ids=["shallow", "deep and stretched"])
def test_the_point_under_the_cursor_stays_put_as_the_wheel_zooms(viewer, server, start):
    point = viewer.open(server.url, **start).settle().point(601, 137)
    viewer.page.mouse.move(601, 137)
    for _ in range(8):
        viewer.page.mouse.wheel(0, -300)
    viewer.until(lambda: viewer.span / Fraction(start["span"]) == pytest.approx(2**-12, rel=1e-4))
    assert viewer.position(point) == pytest.approx((601, 137), abs=0.01)


def test_a_slow_double_click_zooms_in_about_the_cursor_and_inspects_nothing(viewer, server):
    point = viewer.open(server.url, **START).settle().point(200, 300)
    hand = Hand(viewer)
    with viewer.moving():
        for _ in range(2):
            hand.mouse("mousePressed", 200, 300)
            hand.mouse("mouseReleased", 200, 300)
            hand.pause(0.42)
    assert viewer.span == 1
    assert viewer.position(point) == pytest.approx((200, 300), abs=0.01)
    expect(viewer.page.get_by_role("region", name="Point")).to_be_hidden()


def test_a_box_becomes_the_view(viewer, server):
    middle = viewer.open(server.url, **START).settle().point(250, 265)
    mouse = viewer.page.mouse
    with viewer.moving():
        viewer.page.keyboard.down("Shift")
        mouse.move(200, 200)
        mouse.down()
        mouse.move(300, 330, steps=2)
        expect(viewer.page.locator("#box")).to_be_visible()
        mouse.up()
    assert viewer.span == Fraction(1, 2)
    assert viewer.position(middle) == pytest.approx((390, 260), abs=0.01)


def test_escape_gives_up_a_box(calm, server):
    link = calm.open(server.url, **START).settle().link
    calm.page.keyboard.press("b")
    calm.page.mouse.move(200, 200)
    calm.page.mouse.down()
    calm.page.mouse.move(300, 330)
    calm.page.keyboard.press("Escape")
    calm.page.mouse.move(310, 340)
    expect(calm.page.locator("#box")).to_be_hidden()
    calm.page.mouse.up()
    with calm.moving():
        calm.page.keyboard.press("+")
    assert calm.link == link | {"span": "1"}


def test_the_wheel_works_during_a_stretched_drag_and_over_a_card(viewer, server):
    grabbed = viewer.open(server.url, **STRETCHED).settle().point(300, 250)
    hand = Hand(viewer)
    with viewer.moving():
        hand.mouse("mousePressed", 300, 250)
        hand.mouse("mouseMoved", 340, 270)
        hand.wheel(340, 270, -200)
        viewer.frames()
        hand.mouse("mouseMoved", 400, 200)
        hand.pause()
        hand.mouse("mouseReleased", 400, 200)
    assert viewer.span * 10**300 == pytest.approx(0.5)
    assert viewer.position(grabbed) == pytest.approx((400, 200), abs=0.01)
    with viewer.moving():
        viewer.page.locator("footer").hover()
        viewer.page.mouse.wheel(0, -200)
    assert viewer.span * 10**300 == pytest.approx(0.25)


def test_two_fingers_pinch_and_twist_on_a_phone(new_viewer, server):
    viewer = new_viewer(360, 640, has_touch=True, is_mobile=True).open(server.url, **START).settle()
    hand, held = Hand(viewer), [viewer.point(130, 250), viewer.point(170, 250)]
    with viewer.moving():
        hand.touch("touchStart", (130, 250), (170, 250))
        for step in range(1, 4):
            hand.touch("touchMove", (130 - 20 * step, 250 + 10 * step), (170 + 20 * step, 250 + 10 * step))
        hand.touch("touchEnd")
    assert "rotation" not in viewer.link
    assert [*viewer.position(held[0]), *viewer.position(held[1])] == pytest.approx([70, 280, 230, 280], abs=1.5)

    with viewer.moving():
        hand.touch("touchStart", (100, 200), (200, 200))
        for second in [(187, 250), (150, 287), (100, 300)]:
            hand.touch("touchMove", (100, 200), second)
        hand.touch("touchEnd")
    assert 25 < float(viewer.link["rotation"]) <= 90


def test_keys_move_zoom_turn_and_go_home(viewer, server):
    keyboard = viewer.open(server.url, **START).settle().page.keyboard
    steps = [
        (["ArrowRight", "ArrowUp"], {"re": -0.45, "im": 0.55, "span": 2}),
        (["+", "+", "-"], {"re": -0.45, "im": 0.55, "span": 1}),
        (["]", "]"], {"rotation": 30}),
        (["h"], {"re": -0.7, "im": 0, "span": 2.8, "rotation": 0}),
    ]
    for keys, wanted in steps:
        for key in keys:
            keyboard.press(key)
        viewer.until(lambda w=wanted: {name: float(viewer.link.get(name, 0)) for name in w} == pytest.approx(w))


def test_the_slider_lifts_out_of_a_deep_place_and_sinks_back_into_it(calm, server):
    deep = {"re": "0.33333333333333333333333333333333333", "im": "1.5", "span": "4e-30"}
    slider = calm.open(server.url, **deep).settle().page.get_by_role("slider", name="Zoom")
    with calm.moving():
        slider.fill("2")
    assert calm.link == deep | {"span": "1"}
    with calm.moving():
        slider.fill("100")
    assert (calm.link["re"], calm.span * 2**98) == (deep["re"], pytest.approx(1))


@pytest.mark.parametrize("milliseconds", [100, 400])  # before and after the point's card opens
def test_a_click_from_before_the_julia_preview_picks_no_set(calm, server, milliseconds):
    clock = calm.open(server.url, **START).settle().page.clock
    clock.install(time=0)
    clock.pause_at(3600)
    calm.page.mouse.click(200, 300)
    clock.run_for(milliseconds)
    calm.page.keyboard.press("j")
    clock.run_for(2000)
    assert calm.page.get_by_role("complementary", name="Julia preview").is_visible()
    assert "juliaRe" not in calm.link
