"""What floats over the map must be seen whole, in any window."""

import pytest
from playwright.sync_api import expect

from tests.viewer.browser import QUICK

PHONE = {"has_touch": True, "is_mobile": True, "reduced_motion": "reduce"}


@pytest.mark.parametrize(("width", "height", "tap"), [(802, 293, (400, 140)), (320, 568, (300, 130))])
def test_the_points_card_and_the_julia_preview_are_whole_beside_a_panel(new_viewer, server, width, height, tap):
    viewer = new_viewer(width, height, **PHONE).open(server.url, **QUICK | {"im": 1.5}).settle()
    viewer.panel("View")
    viewer.page.touchscreen.tap(*tap)
    expect(viewer.page.locator("#inspector dd")).to_have_count(5)
    assert viewer.is_in_sight("#inspector")
    viewer.press("Close the point")
    viewer.panel("Render")
    viewer.page.locator("#julia-button").dispatch_event("click")
    assert viewer.is_in_sight("#julia-preview")


def test_the_pin_stays_on_its_point_when_the_window_changes(calm, server):
    calm.open(server.url, **QUICK).settle().page.mouse.click(455, 195)
    pin = calm.page.locator("#pin")
    expect(pin).to_have_css("translate", "455px 195px")
    calm.page.set_viewport_size({"width": 600, "height": 400})
    expect(pin).to_have_css("translate", "350px 150px")


def test_a_narrow_phone_has_room_for_long_readouts_and_is_told_of_touch(new_viewer, server):
    place = {"re": "-1.7436438870371587047521915", "im": "-1.1318259042053119704931320", "span": "1e-20"}
    viewer = new_viewer(320, 568, **PHONE).open(server.url, **place, maxIterations=2**31 - 1).settle()
    overflowing = "elements => elements.filter((each) => each.scrollWidth > each.clientWidth).length"
    assert viewer.page.eval_on_selector_all("footer, #readouts, #readouts div, #tabs", overflowing) == 0
    viewer.press("Help")
    expect(viewer.page.get_by_text("Pinch, or double-tap")).to_be_visible()
    expect(viewer.page.get_by_text("Esc", exact=True)).to_be_hidden()
