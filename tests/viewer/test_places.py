"""Links, history, bookmarks, the gallery and files."""

import io
import json
from fractions import Fraction
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.viewer.browser import QUICK

LONG = {"re": "1." + "1234567890" * 31 + "1", "im": "-1.5", "span": "1.5e-300"}
STORED = Path(__file__).parents[1] / "stored/v1"


def test_the_first_releases_link_and_kept_bookmarks_open_unchanged(calm, server):
    link, bookmarks = (
        (STORED / "link.txt").read_text().strip().partition("#")[2],
        (STORED / "bookmarks.json").read_text(),
    )
    calm.page.add_init_script(f"localStorage.setItem('tilebrot-bookmarks', {json.dumps(bookmarks)})")
    calm.hold("render")  # thumbnails
    calm.hold("tiles/**")
    calm.page.goto(f"{server.url}/#{link}")
    calm.panel("Places")
    assert calm.page.url.endswith(f"#{link}")
    for bookmark in reversed(json.loads(bookmarks)["bookmarks"]):
        calm.page.get_by_text(bookmark["name"], exact=True).click()
        calm.until(lambda wanted=bookmark["link"]: calm.page.url.endswith(f"#{wanted}"))


def test_back_and_forward_restore_the_view_and_its_settings(calm, server):
    links = [calm.open(server.url, **QUICK).settle().link]
    with calm.moving():
        calm.press("Zoom in")
    links.append(calm.link)
    calm.panel("Colour")
    with calm.moving():
        calm.press("ember")
    assert calm.link == links[1] | {"palette": "ember"}
    for link in reversed(links):
        calm.page.go_back()
        assert calm.link == link
    expect(calm.page.get_by_role("button", name="ember")).to_have_attribute("aria-pressed", "false")
    expect(calm.page.locator("#readout-zoom")).to_have_text("2")
    calm.page.go_forward()
    expect(calm.page.locator("#readout-zoom")).to_have_text("4")


def test_coordinates_are_typed_copied_and_pasted_with_all_digits(new_viewer, server):
    viewer = new_viewer(reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"])
    page = viewer.open(server.url, re=1, im=1, span=1).settle().page
    viewer.panel("View")
    page.get_by_label("Real", exact=True).fill("1,500")
    viewer.press("Go there")
    assert "thousands" in page.eval_on_selector("#re", "field => field.validationMessage")
    with viewer.moving():
        for label, text in [("Real", LONG["re"]), ("Imaginary", " \N{MINUS SIGN}1,5"), ("Span", "1.5E-300")]:
            page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
    assert viewer.link == LONG

    viewer.press("Copy all digits")
    expect(page.get_by_text("Copied the position")).to_be_visible()
    with viewer.moving():
        viewer.press("Whole set")
    with viewer.moving():
        page.get_by_label("Span").press("ControlOrMeta+v")
        page.keyboard.press("Enter")
    assert viewer.link == LONG


def test_a_position_is_pasted_whole_and_kept_until_it_is_used(new_viewer, server):
    viewer = new_viewer(reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"])
    page = viewer.open(server.url, **QUICK).settle().page
    viewer.panel("View")
    page.evaluate(
        "text => navigator.clipboard.writeText(text)", "Real = \N{EN DASH}1.743 643 887\n037 151\nIm: 1,5\nZoom: 1e6"
    )
    page.get_by_label("Imaginary", exact=True).press("ControlOrMeta+v")
    with viewer.moving():
        page.get_by_label("Rotation", exact=True).fill("30")
        page.mouse.click(600, 200)
    with viewer.moving():
        viewer.press("Go there")
    assert viewer.link == QUICK | {"re": "-1.743643887037151", "im": "1.5", "span": "4e-6", "rotation": "30"}

    page.get_by_label("Span").fill("1e12")
    viewer.press("Go there")
    assert "Zoom: 1000000000000" in page.eval_on_selector("#span", "field => field.validationMessage")
    with viewer.moving():
        page.get_by_label("Span").fill("1.25 - 0.5i")
        page.keyboard.press("Enter")
    assert viewer.link.items() >= {"re": "1.25", "im": "-0.5", "span": "4e-6"}.items()
    page.evaluate("navigator.clipboard.writeText('https://tilebrot.example/#re=1&im=1&span=1&power=3')")
    with viewer.moving():
        page.get_by_label("Span").press("ControlOrMeta+v")
    assert viewer.link == {"re": "1", "im": "1", "span": "1", "power": "3"}


def test_a_double_click_removes_one_bookmark_and_another_is_renamed(calm, server):
    calm.hold("render")  # thumbnails
    page = calm.open(server.url, **QUICK).settle().page
    calm.panel("Places")
    for name in ("One", "Two", "Three"):
        page.get_by_label("Bookmark name").fill(name)
        calm.press("Bookmark")
    page.get_by_role("button", name="Remove Three").dblclick()
    for name, key in [("Two", "Enter"), ("One", "Escape")]:
        calm.press(f"Rename {name}")
        page.keyboard.type("New")
        page.keyboard.press(key)
    expect(page.locator("#places :focus")).to_have_count(1)
    page.reload()
    expect(page.locator("#bookmarks b")).to_have_text(["New", "One"])


def test_bookmarks_are_kept_exported_and_imported(calm, new_viewer, server):
    name = "<b>Mine</b>"
    calm.hold("render")  # thumbnails
    calm.open(server.url, **LONG, palette="moss").settle().panel("Places")
    calm.page.get_by_label("Bookmark name").fill(name)
    calm.press("Bookmark")
    calm.page.reload()
    calm.panel("Places")
    calm.press(f"Remove {name}")
    expect(calm.page.get_by_role("button", name="Export bookmarks")).to_be_disabled()
    calm.press("Undo")
    exported = calm.download("Export bookmarks")
    assert [bookmark["name"] for bookmark in json.loads(exported)["bookmarks"]] == [name]

    other = new_viewer(reduced_motion="reduce").open(server.url, **QUICK).settle()
    other.hold("render")
    other.panel("Places")
    other.choose("Import bookmarks", "saved.txt", exported)
    with other.moving():
        other.page.get_by_text(name, exact=True).click()
    assert other.link == LONG | {"palette": "moss"}


def test_the_gallery_draws_one_thumbnail_at_a_time_and_none_when_closed(calm, server):
    held = calm.hold("render")
    calm.open(server.url, **QUICK).settle().panel("Places")
    calm.until(lambda: held)[0].continue_()
    expect(calm.page.locator(".cards .drawn")).to_have_count(1)
    calm.until(lambda: len(held) == 2)
    calm.panel("Places")
    calm.until(lambda: held[1].request in calm.aborted)
    calm.frames(5)
    assert len(held) == 2


def test_a_gallery_place_is_flown_to(viewer, server):
    viewer.hold("render")  # thumbnails
    viewer.open(server.url, re="-1.749685", im="0", span="3e-5").settle().panel("Places")
    with viewer.moving():
        viewer.page.get_by_role("button", name="Flower").click()
    assert (viewer.link["re"], viewer.span) == ("-1.7496850068741554", Fraction("8.77619599e-8"))
    levels = {int(url.split("/")[5]) for url in viewer.tiles}
    assert levels & {20, 21, 22}, "no level between the two was seen"


def test_escape_leaves_a_flight_from_a_panel_alone_and_back_returns_from_it(viewer, server):
    viewer.hold("render")  # thumbnails
    start = viewer.open(server.url, **QUICK).settle().link
    viewer.hold("tiles/**")
    viewer.panel("Places")
    viewer.page.get_by_role("button", name="Fern").click()
    viewer.page.keyboard.press("Escape")
    expect(viewer.page.get_by_role("region", name="Places")).to_be_hidden()
    zoom = viewer.page.locator("#readout-zoom")
    expect(zoom).not_to_have_text(zoom.inner_text())
    viewer.page.go_back()
    expect(zoom).to_have_text("2")
    assert viewer.link == start


SHIP = {"formula": "burning-ship", "span": "0.5", "mirror": "true", "stretch": "4", "stretchAngle": "25"}


@pytest.mark.parametrize("changes", [{}, SHIP], ids=["deep", "stretched ship"])
def test_an_exported_kfr_opens_to_the_same_view(calm, server, changes):
    place = LONG | {"rotation": "30", "maxIterations": "777"} | changes
    calm.open(server.url, **place).settle().panel("Share")
    exported = calm.download("Export .kfr")
    calm.open(server.url, **QUICK).settle()
    with calm.moving():
        calm.drop("place.kfr", exported)
    assert calm.span / Fraction(place["span"]) == pytest.approx(1)
    assert abs(Fraction(calm.link["re"]) - Fraction(LONG["re"])) < calm.span / 10**6
    assert all(calm.link.get(name) == place.get(name) for name in place.keys() - {"re", "span"} | {"mirror"})


def test_a_saved_picture_has_the_chosen_size_and_opens_to_its_view(calm, server):
    place = QUICK | {"palette": "glacier", "shading": "relief"}
    calm.open(server.url, **place).settle().panel("Share")
    calm.page.get_by_label("Width").fill("120")
    calm.page.get_by_label("Height").fill("90")
    picture = calm.download("Save PNG")
    assert Image.open(io.BytesIO(picture)).size == (120, 90)
    calm.open(server.url, re=1, im=1, span=1).settle()
    with calm.moving():
        calm.drop("picture.png", picture)
    assert calm.link == place
    calm.page.reload()
    with calm.settle().moving():
        calm.page.keyboard.press("+")
    assert "maxIterations" not in calm.link, "the file's limit has outlived its place"


def test_a_file_of_several_places_lists_them_and_names_what_it_cannot_draw(calm, server):
    calm.open(server.url, **QUICK).settle()
    calm.drop("two.par", b"Bay { type=mandel center-mag=-0.5/0.5/8 }\nRoots { type=newton corners=-2/2/-1.5/1.5 }\n")
    expect(calm.page.get_by_role("button", name="Roots")).to_be_disabled()
    expect(calm.page.get_by_role("button", name="Roots")).to_contain_text("newton")
    with calm.moving():
        calm.page.get_by_role("button", name="Bay").click()
    assert calm.link.items() >= {"re": "-0.5", "im": "0.5", "span": "0.25"}.items()
    assert "colorCurve" in calm.link


def test_a_palette_from_a_file_is_edited_whole_and_kept(calm, server):
    colors = [f"{level:02x}00ff" for level in range(27)]
    calm.open(server.url, **QUICK).settle().panel("Colour")
    with calm.moving():
        calm.drop("FLAG.GPL", b"GIMP Palette\nName: Flag\n" + b"".join(b"%d 0 255 c\n" % level for level in range(27)))
    assert calm.link == QUICK | {"palette": ",".join(colors)}
    for button in ("Add a colour", "ember"):
        with calm.moving():
            calm.press(button)
    calm.page.get_by_label("Colour 1", exact=True).fill("#123456")
    calm.until(lambda: calm.link["palette"].startswith("123456"))
    calm.page.reload()
    calm.panel("Colour")
    expect(calm.page.get_by_role("button", name="Mine", exact=True)).to_have_attribute("aria-pressed", "true")
    with calm.moving():
        calm.press("Flag")
    assert calm.link["palette"].split(",") == [*colors, "ffffff"]


def test_a_library_of_palettes_is_listed_but_not_kept(calm, server):
    gradients = [f"Red{n} {{\ngradient:\nindex=0 color={n}\nindex=200 color=65280\n}}\n" for n in range(9)]
    calm.hold("tiles/**")
    calm.open(server.url, **QUICK).drop("many.ugr", "".join(gradients).encode())
    reds = calm.page.locator(".swatch", has_text="Red")
    expect(reds).to_have_count(9)
    calm.press("Add a colour")
    calm.page.reload()
    expect(reds).to_have_text(["Red0"])


def test_each_file_button_reads_its_own_kind_first(calm, server):
    both = b"Re: 1.5\r\nIm: 1.5\r\nZoom: 40\r\nColors: 255,0,0,0,0,255,\r\n"
    calm.open(server.url, **QUICK).settle().panel("Colour")
    with calm.moving():
        calm.choose("Open a file…", "both.kfr", both)
    assert calm.link == QUICK | {"palette": "0000ff,ff0000"}
    calm.hold("render")  # thumbnails
    calm.panel("Places")
    calm.choose("Open a file…", "both.kfp", both)
    calm.until(lambda: calm.link["re"] == "1.5")
    calm.choose("Open a file…", "nothing.kfr", b"")
    expect(calm.page.get_by_role("alert")).to_have_text("Opening nothing.kfr failed. The file is empty.")


def test_open_elsewhere_gives_working_urls_for_this_view_alone(calm, server):
    calm.open(server.url, **QUICK, rotation=10).settle().panel("Share")
    calm.press("Open elsewhere")
    region = {"re": "-0.75", "im": "0.25", "span": "2", "rotation": 10}
    urls = server.client.post("/v1/pyramids", json={"region": region, "maxIterations": 50}).json()
    for label, name in [("TileJSON", "tilejson"), ("IIIF", "iiif"), ("Deep Zoom", "dzi")]:
        expect(calm.page.get_by_role("textbox", name=label)).to_have_value(urls[name])
    calm.press("Zoom in")
    expect(calm.page.get_by_role("textbox", name="IIIF")).to_be_hidden()
