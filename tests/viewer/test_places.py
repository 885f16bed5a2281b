"""Links, history, bookmarks, the gallery and files."""

import io
import json
from fractions import Fraction

import pytest
from PIL import Image
from playwright.sync_api import expect

QUICK = {"re": "-0.75", "im": "0.25", "span": "2", "maxIterations": "50"}
LONG = {"re": "1." + "1234567890" * 31 + "1", "im": "-1.5", "span": "1.5e-300"}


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
    with other.page.expect_file_chooser() as chooser:
        other.press("Import bookmarks")
    chooser.value.set_files({"name": "saved.json", "mimeType": "application/json", "buffer": exported})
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


@pytest.mark.parametrize("mirror", [{}, {"mirror": "true"}])
def test_an_exported_kfr_opens_to_the_same_view(calm, server, mirror):
    place = LONG | {"rotation": "30", "maxIterations": "777"} | mirror
    calm.open(server.url, **place).settle().panel("Share")
    exported = calm.download("Export .kfr")
    calm.open(server.url, **QUICK).settle()
    with calm.moving():
        calm.drop("place.kfr", exported)
    assert calm.span / Fraction(LONG["span"]) == pytest.approx(1)
    assert abs(Fraction(calm.link["re"]) - Fraction(LONG["re"])) < calm.span / 10**6
    assert all(calm.link.get(name) == place.get(name) for name in ("im", "rotation", "mirror", "maxIterations"))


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


def test_a_file_of_several_places_lists_them_and_names_what_it_cannot_draw(calm, server):
    calm.open(server.url, **QUICK).settle()
    calm.hold("render")  # thumbnails
    calm.drop("two.par", b"Bay { type=mandel center-mag=-0.5/0.5/8 }\nRoots { type=newton corners=-2/2/-1.5/1.5 }\n")
    expect(calm.page.get_by_role("button", name="Roots")).to_be_disabled()
    expect(calm.page.get_by_role("button", name="Roots")).to_contain_text("newton")
    with calm.moving():
        calm.page.get_by_role("button", name="Bay").click()
    assert calm.link.items() >= {"re": "-0.5", "im": "0.5", "span": "0.25"}.items()


def test_a_dropped_palette_is_used(calm, server):
    calm.open(server.url, **QUICK).settle()
    with calm.moving():
        calm.drop("FLAG.GPL", b"GIMP Palette\nName: Flag\n255 0 0 red\n0 0 255 blue\n")
    assert calm.link == QUICK | {"palette": "ff0000,0000ff"}


def test_open_elsewhere_gives_working_urls_for_this_view_alone(calm, server):
    calm.open(server.url, **QUICK, rotation=10).settle().panel("Share")
    calm.press("Open elsewhere")
    region = {"re": "-0.75", "im": "0.25", "span": "2", "rotation": 10}
    urls = server.client.post("/v1/pyramids", json={"region": region, "maxIterations": 50}).json()
    for label, name in [("TileJSON", "tilejson"), ("IIIF", "iiif"), ("Deep Zoom", "dzi")]:
        expect(calm.page.get_by_role("textbox", name=label)).to_have_value(urls[name])
    calm.press("Zoom in")
    expect(calm.page.get_by_role("textbox", name="IIIF")).to_be_hidden()
