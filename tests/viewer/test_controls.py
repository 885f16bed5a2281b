import re
from fractions import Fraction

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.oracles import shallow_truth
from tests.viewer.browser import QUICK

PANELS = ["Places", "View", "Formula", "Colour", "Render", "Share"]


def test_a_click_inspects_the_count_and_distance_of_its_point(calm, server):
    re_, im = calm.open(server.url, re="-0.75", im="0.25", span="2").settle().point(380, 230)
    truth = shallow_truth({"re": re_, "im": im, "span": calm.span / calm.height}, 1, 1, 1000)
    facts = calm.page.locator("#inspector dd")
    calm.page.mouse.click(380, 230)
    expect(facts.nth(2)).to_have_text(str(truth.count[0, 0]))
    assert float(facts.nth(4).inner_text()) == pytest.approx(truth.distance[0, 0], rel=0.03)
    calm.page.mouse.click(560, 330)
    expect(facts.nth(2)).to_have_text("Inside the set")


def test_settings_reach_the_link_and_the_tiles(calm, server):
    page = calm.open(server.url, **QUICK).settle().page
    device = server.client.get("/v1/devices").json()["devices"][0]
    calm.panel("Colour")
    page.get_by_label("Palette name or hex colours").fill("#102030, #FFCC00")
    page.get_by_label("Period", exact=True).fill("12,5")
    page.get_by_label("Colour 2").fill("#00ff00")
    page.get_by_label("Offset slider").fill("0.25")
    page.get_by_label("Edges").check()
    calm.panel("Render")
    page.get_by_label("Iterations").fill("1e2")
    page.get_by_label("2 \N{MULTIPLICATION SIGN} 2").check()
    page.get_by_label("Device").select_option(device["key"])
    page.get_by_label("Local size").fill("4x2")
    calm.panel("View")
    page.get_by_label("Rotation slider").fill("45")
    page.get_by_label("Mirror").check()
    settings = {"maxIterations": "100", "palette": "102030,00ff00", "colorPeriod": "12.5", "colorOffset": "0.25"}
    settings |= {"shading": "edges", "antialias": "2", "device": device["key"], "localSize": "4x2"}
    calm.until(lambda: calm.link == QUICK | settings | {"rotation": "45", "mirror": "true"})
    calm.settle()
    assert all(f"{name}={value.replace(',', '%2C')}" in calm.tiles[-1] for name, value in settings.items())
    expect(page.locator("#readout-device")).to_have_attribute("title", f"{device['name']}, local size 4x2")
    expect(page.locator("#readout-iterations")).to_have_text("100")
    expect(page.locator("#readout-kernel")).to_have_text(re.compile(r"[\d.]+ m?s"))


def test_a_slider_that_keeps_moving_does_not_abort_every_tile(calm, server):
    calm.open(server.url, **QUICK).settle().panel("Colour")
    calm.page.get_by_label("Offset slider").evaluate(
        """async (slider) => {
            for (let step = 1; step <= 20; step++) {
                slider.value = step / 100;
                slider.dispatchEvent(new Event("input"));
                await new Promise(requestAnimationFrame);
            }
        }"""
    )
    calm.until(lambda: calm.link.get("colorOffset") == "0.2")
    assert len({url.partition("?")[2] for url in calm.tiles}) < 16


def test_fit_becomes_the_period_that_the_service_finds(calm, server):
    calm.open(server.url, **QUICK, colorPeriod="fit")
    calm.until(lambda: calm.link["colorPeriod"] != "fit")
    [asked] = calm.settle().renders
    fitted = server.client.post("/v1/render", json=asked).headers["x-color-period"]
    assert (asked["region"]["im"], asked["colorPeriod"]) == ("0.25", "fit")
    assert float(calm.link["colorPeriod"]) == pytest.approx(float(fitted), rel=1e-5)
    assert not any("fit" in url for url in calm.tiles)


def test_the_benchmark_times_every_device(calm, server):
    calm.open(server.url, **QUICK).settle().panel("Render")
    calm.press("Benchmark this view on every device")
    devices = server.client.get("/v1/devices").json()["devices"]
    rows = [re.compile(rf"{re.escape(device['name'])}\d+x\d+.*s.*s") for device in devices]
    expect(calm.page.locator("#benchmark tbody tr")).to_have_text(rows)
    assert {render.get("device") for render in calm.renders} >= {device["key"] for device in devices}


def test_a_cancelled_benchmark_keeps_the_last_table_which_a_phone_shows_whole(new_viewer, server):
    viewer = new_viewer(320, 480).open(server.url, **QUICK).settle()
    viewer.panel("Render")
    button = viewer.page.get_by_role("button", name="Benchmark")
    button.press("Enter")
    expect(viewer.page.locator("#benchmark")).to_be_visible()
    expect(viewer.page.get_by_text("Timing the devices")).to_be_hidden()
    expect(button).to_be_focused()
    assert viewer.is_in_sight("#benchmark")
    table, held = viewer.page.inner_text("#benchmark"), viewer.hold("render")
    button.click()
    viewer.until(lambda: held)[0].continue_()  # the probe
    viewer.until(lambda: len(held) == 2)
    viewer.press("Cancel")
    viewer.until(lambda: held[1].request in viewer.aborted)
    assert viewer.page.inner_text("#benchmark") == table


def test_a_view_from_the_browsers_cache_claims_no_kernel_time(calm, server):
    calm.open(server.url, **QUICK, escapeRadius=77).settle()
    expect(calm.page.locator("#readout-kernel")).to_have_text(re.compile(r"[\d.]+ m?s"))
    with calm.moving():
        calm.page.keyboard.press("h")
    calm.page.goto("about:blank")
    calm.open(server.url, **QUICK, escapeRadius=77).settle()
    expect(calm.page.locator("#readout-kernel")).to_have_text("Cached")


def test_the_julia_set_under_the_cursor_is_previewed_opened_and_left(calm, server):
    point = calm.open(server.url, **QUICK).settle().point(260, 390)
    assert point == (-1.25, -0.25)
    calm.page.keyboard.press("j")
    calm.page.mouse.move(260, 390)
    calm.until(lambda: calm.renders and calm.renders[-1]["juliaIm"] == "-0.25")
    expect(calm.page.locator("#julia-picture")).to_have_class("drawn")
    with calm.moving():
        calm.page.mouse.click(260, 390)
    assert (calm.link["juliaRe"], calm.link["juliaIm"]) == ("-1.25", "-0.25")
    assert "juliaRe=-1.25" in calm.tiles[-1]
    with calm.moving():
        calm.page.keyboard.press("j")
    assert calm.link == QUICK


def test_open_gives_the_julia_set_that_is_shown_and_a_reload_keeps_the_way_back(calm, server):
    calm.open(server.url, **QUICK).settle().page.mouse.move(260, 390)
    calm.page.keyboard.press("j")
    expect(calm.page.locator("#julia-picture")).to_have_class("drawn")
    with calm.moving():
        calm.press("Open this Julia set")
    julia = calm.link
    assert (julia["juliaRe"], julia["juliaIm"]) == ("-1.25", "-0.25")
    with calm.moving():
        calm.open(server.url, re=1, im=1, span=1, juliaRe=0, juliaIm=1)
    calm.page.go_back()
    calm.page.reload()
    assert calm.settle().link == julia
    with calm.moving():
        calm.page.keyboard.press("j")
    assert calm.link == QUICK


def test_a_minibrot_is_flown_to_and_equalised(calm, server):
    calm.open(server.url, re="-1.76", im="0.001", span="0.1", colorPeriod=2, maxIterations=9).settle()
    with calm.moving():
        calm.press("Find a minibrot")
    expect(calm.page.get_by_text("period 3.")).to_be_visible()
    assert abs(Fraction(calm.link["re"]) + Fraction("1.7548776662466927")) < calm.span / 4
    curve = server.client.post("/v1/render", json=calm.renders[-1]).headers["x-color-curve"]
    assert calm.renders[-1]["region"]["span"] == calm.link["span"]
    assert (calm.link["colorCurve"], calm.link.keys() & {"colorPeriod", "maxIterations"}) == (curve, set())
    pixels = calm.pixels()[..., :3].astype(int)
    black = ~pixels.any(axis=2)
    assert np.median(pixels[np.roll(black, 2, 0) & ~black].sum(axis=1)) > 450, "its rim is dark"
    with calm.moving():
        calm.press("Whole set")
    assert not calm.link.keys() & {"colorCurve", "colorOffset"}


def test_a_search_ends_when_the_user_goes_elsewhere_or_presses_escape(calm, server):
    calm.open(server.url, **QUICK).settle().panel("Formula")
    held = calm.hold("minibrots")
    keyboard = calm.page.keyboard
    interruptions = [lambda: keyboard.press("+"), calm.page.locator("#set-julia").check]
    for count, interrupt in enumerate([*interruptions, lambda: keyboard.press("Escape")], 1):
        calm.page.locator("#set-mandelbrot").check()
        keyboard.press("m")
        calm.until(lambda count=count: len(held) == count)
        interrupt()
        calm.until(lambda: held[-1].request in calm.aborted)
        expect(calm.page.get_by_text("Looking for a minibrot")).to_be_hidden()


def test_a_limit_that_leaves_much_undecided_can_be_raised(calm, server):
    calm.open(server.url, re="-0.7453", im="0.1127", span="0.005", maxIterations=20).settle()
    with calm.moving():
        calm.press("Raise the limit")
    assert "maxIterations" not in calm.link


def test_the_focus_stays_near_a_control_that_goes_away(calm, server):
    page = calm.open(server.url, **QUICK, colorPeriod=9).settle().page
    page.keyboard.press("i")
    page.get_by_role("button", name="Close the point").press("Enter")
    expect(page.get_by_role("application")).to_be_focused()
    calm.panel("Colour")
    page.get_by_role("button", name="Default mapping").press("Enter")
    expect(page.get_by_role("button", name="Fit the period")).to_be_focused()


def test_every_control_has_a_name_is_reached_by_tab_and_fits_a_phone(new_viewer, server):
    viewer = new_viewer(360, 640).open(server.url, **QUICK, juliaRe=0, juliaIm=1).settle()
    page, session = viewer.page, viewer.page.context.new_cdp_session(viewer.page)
    viewer.hold("render")  # thumbnails
    page.keyboard.press("Tab")
    expect(page.get_by_role("application")).to_be_focused()
    for name in PANELS:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        panel = page.get_by_role("region", name=name)
        page.keyboard.press("Tab")
        expect(panel.locator(":focus")).to_have_count(1)
        assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth && panel.offsetWidth <= innerWidth")
        for node in session.send("Accessibility.getFullAXTree")["nodes"]:
            focusable = any(each["name"] == "focusable" for each in node.get("properties", []))
            assert not focusable or node["name"]["value"], node
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name=name, exact=True)).to_be_focused()
