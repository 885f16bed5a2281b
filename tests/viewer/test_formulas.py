"""Formulas, stretch, and what is drawn from a formula's words."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.viewer.browser import QUICK, offset_in_plane


def numbers(path):
    return np.array(re.findall(r"-?[\d.]+(?:e[-+]?\d+)?", path.get_attribute("d")), float).reshape(-1, 2)


def test_the_picker_has_a_picture_of_each_formula_and_goes_to_its_home(calm, server):
    formulas = server.client.get("/v1/formulas").json()["formulas"]
    calm.hold("tiles/**")
    calm.open(server.url, **QUICK).panel("Formula")
    pictures = calm.page.locator("#formulas canvas")
    expect(pictures).to_have_count(len(formulas))
    calm.until(lambda: len(set(pictures.evaluate_all("all => all.map((one) => one.toDataURL())"))) == len(formulas))
    calm.press("burning ship")
    [home] = (formula["home"] for formula in formulas if formula["name"] == "burning-ship")
    calm.until(lambda: calm.link == home | {"mirror": "true", "formula": "burning-ship"})
    assert "formula=burning-ship" in calm.tiles[-1]


def test_a_hybrid_is_typed_and_a_slip_costs_nothing(calm, server):
    start = calm.open(server.url, **QUICK).settle().link
    calm.panel("Formula")
    field = calm.page.get_by_label("Steps of the formula")
    field.fill("absz pow")
    field.press("Enter")
    assert "did you mean abs" in calm.until(lambda: field.evaluate("field => field.validationMessage"))
    assert calm.link == start
    with calm.moving():
        field.fill("Burning Ship,  NEGY sqr")
        field.press("Enter")
    assert calm.link["formula"] == "burning-ship,negy sqr"
    black = (calm.pixels()[..., :3] == 0).all(axis=2)
    assert black.mean() > 0.02
    assert not any(edge.any() for edge in (black[0], black[-1], black[:, 0], black[:, -1]))
    calm.excuse_failed_requests()


def test_the_orbit_of_an_inspected_point_is_drawn_in_a_stretched_view(calm, server):
    calm.open(server.url, **QUICK, formula="burning-ship", rotation=30, stretch=1.5, stretchAngle=10).settle()
    calm.page.mouse.click(450, 300)
    lines = calm.page.locator("#orbit-lines")
    expect(lines).to_have_attribute("d", re.compile("L"))
    z = c = complex(*calm.point(450, 300))
    for drawn in numbers(lines)[:4]:
        assert tuple(drawn) == pytest.approx(calm.position((z.real, z.imag)), abs=0.1)
        z = complex(abs(z.real), abs(z.imag)) ** 2 + c
    calm.page.keyboard.press("Escape")
    expect(lines).to_have_attribute("d", "")


def test_the_minimap_outlines_the_window_and_a_click_on_it_goes_there(calm, server):
    calm.open(server.url, re=0.05, im=0.6, span=0.3, maxIterations=50).settle()
    corners = numbers(calm.page.locator("#minimap-outline")) * (3, -3) + (-0.7, 0)  # it shows a square of side 3
    assert corners[[0, 2]].ravel() == pytest.approx([-0.175, 0.75, 0.275, 0.45])
    with calm.moving():
        calm.page.locator("#minimap-picture").click()
    assert [float(calm.link[name]) for name in ("re", "im", "span")] == pytest.approx([-0.7, 0, 0.3], abs=0.04)
    with calm.moving():
        calm.press("Whole set")
    expect(calm.page.locator("#minimap")).to_be_hidden()


def test_the_stretch_is_set_by_its_controls_and_turns_with_the_picture(calm, server):
    page = calm.open(server.url, **QUICK).settle().page
    calm.panel("View")
    page.get_by_label("Direction", exact=True).fill("30")
    page.get_by_label("Direction", exact=True).press("Enter")
    page.get_by_label("Stretch slider").fill("1")
    calm.until(lambda: calm.link == QUICK | {"stretch": "2", "stretchAngle": "30"})
    right_edge = calm.settle().point(calm.width / 2 + 100, calm.height / 2)
    with calm.moving():
        page.get_by_label("Rotation slider").fill("90")
    assert calm.position(right_edge) == pytest.approx((calm.width / 2, calm.height / 2 + 100), abs=0.01)
    with calm.moving():
        calm.press("Undistort")
    assert calm.link == QUICK | {"rotation": "90"}


def distortion(link, truth):
    """By what factor the picture of one view is stretched from that of another."""
    first, second = (
        [[part.real, part.imag] for part in (offset_in_plane(each, 1, 0), offset_in_plane(each, 0, 1))]
        for each in (link, truth)
    )
    return np.linalg.norm(first @ np.linalg.inv(second), 2)


def test_undistort_takes_a_wrong_stretch_out_of_a_copy_of_the_ship(calm, server):
    """The copy on the real axis is itself undistorted."""
    place = {"formula": "burning-ship", "re": "-1.755", "im": "-0.02", "span": "0.1", "maxIterations": 200}
    calm.open(server.url, **place, stretch=4, stretchAngle=35).settle()
    with calm.moving():
        calm.page.keyboard.press("u")
    assert distortion(calm.link, {}) < 1.5


def test_the_minibrot_button_brings_the_stretch_of_its_copy(calm, server):
    place = {"formula": "burning-ship", "re": "0.9209572669", "im": "-1.2605756686", "span": "1e-7", "rotation": 10}
    calm.hold("tiles/**")
    calm.open(server.url, **place, mirror="true", maxIterations=500)
    with calm.page.expect_response("**/v1/minibrots") as answer:
        calm.press("Find a minibrot")
    found = answer.value.json()["region"]
    calm.until(lambda: "stretch" in calm.link)
    assert all(float(calm.link[name]) == float(found[name]) for name in found.keys() - {"mirror"})
    assert (calm.link["mirror"], calm.link["formula"]) == ("true", "burning-ship")
    assert 1.25 < float(calm.link["stretch"]) < 2
