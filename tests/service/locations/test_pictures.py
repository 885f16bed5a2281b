import numpy as np
import pytest

from tests.support.places import only
from tests.support.samples import VERSION_1_REQUEST, exr_with, png_with, sample, tiff_with
from tests.support.server import as_array


@pytest.mark.parametrize("kind", ["tEXt", "zTXt", "iTXt"])
@pytest.mark.parametrize("name", ["seahorse.kfr", "needle.f3.toml"])
def test_another_programs_picture_gives_its_location_and_its_own_size(name, kind):
    found = only(png_with("Comment", sample(name).decode(), kind, size=(40, 30)))
    assert found.request == only(sample(name)).request | {"descriptor": {"rows": 30, "columns": 40}}


@pytest.mark.parametrize(("attribute", "name"), [("KallesFraktaler2+", "hybrid.kfr"), ("Fraktaler3", "hybrid.f3.toml")])
def test_another_programs_exr_or_tiff_gives_its_location_and_its_own_size(attribute, name):
    text = sample(name).decode()
    for file in exr_with(**{attribute: text}), tiff_with(text), tiff_with(text, bigtiff=True, byteorder=">"):
        assert only(file).request == only(text).request | {"descriptor": {"rows": 3, "columns": 4}}


def test_the_text_may_follow_the_pixels():
    picture = png_with("Comment", sample("spiral.toml").decode())
    text, pixels, end = (picture.index(kind) - 4 for kind in (b"tEXt", b"IDAT", b"IEND"))
    moved = picture[:text] + picture[pixels:end] + picture[text:pixels] + picture[end:]
    assert only(moved) == only(picture)


@pytest.mark.parametrize(
    "file",
    [
        png_with("Tilebrot", VERSION_1_REQUEST),
        tiff_with(VERSION_1_REQUEST),
        tiff_with(VERSION_1_REQUEST, bigtiff=True, byteorder=">"),
        exr_with(Tilebrot=VERSION_1_REQUEST, Fraktaler3="[location]"),
        VERSION_1_REQUEST.encode("utf-16"),
    ],
    ids=["png", "tiff", "bigtiff", "exr", "json"],
)
def test_a_request_of_version_1_opens_whole(file):
    assert only(file).request == {
        "region": {"re": "-0.7453", "im": "0.1127", "span": "0.005", "rotation": 30},
        "descriptor": {"rows": 36, "columns": 64},
        "maxIterations": 700,
        "palette": "ember",
        "colorPeriod": 48.5,
        "shading": "relief",
    }


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (png_with("Title", "Holiday"), "carries no location"),
        (png_with("Comment", "Created with a brush"), "no location was found"),
        (png_with("Tilebrot", '{"version":2}'), "a later Tilebrot"),
        (png_with("Tilebrot", '{"request":' + "[" * 100_000), "not a request"),
        (tiff_with("")[:40], "TIFF is damaged"),
        (exr_with(), "EXR carries no location"),
        (exr_with(Fraktaler3="a" * 100)[:80], "cut short"),
        (b'{"rows": 3}', "needs a region"),
        (b'{"region": [{"re": 0, "im": 0, "span": 1}]}', "a batch"),
        (png_with("Tilebrot", VERSION_1_REQUEST).replace(b"7453", b"7454"), "damaged"),
        (png_with("Comment", " " * 2**23, "zTXt"), "has over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_picture_with_no_sound_location_is_refused(picture, cause):
    with pytest.raises(ValueError, match=cause):
        only(picture)


@pytest.mark.parametrize(
    ("region", "fields"),
    [
        ({"re": "-0.75", "im": "0.1", "span": "0.1", "rotation": 20, "mirror": True}, {"colorPeriod": "fit"}),
        ({"cx1": -2, "cy1": -1, "cx2": 1, "cy2": 1}, {"palette": "000,f80,fff"}),
        ({"cx1": -2, "cy1": -2, "cx2": 1, "cy2": 2}, {"border": {"mode": "replicate", "size": 3}}),
    ],
)
def test_a_render_reopens_to_the_same_picture(server, region, fields):
    first = server.render(region, 40, 60, **fields)
    (location,) = server.client.post("/v1/locations", content=first.content).json()["locations"]
    assert np.array_equal(as_array(server.client.post("/v1/render", json=location["request"])), as_array(first))


@pytest.mark.parametrize(
    ("region", "fields"),
    [
        ({"re": "-0.75", "im": "0.1", "span": "2", "rotation": 20, "mirror": True, "stretch": 3}, {}),
        ({"cx1": -2, "cy1": -1, "cx2": 1, "cy2": 1}, {"colorPeriod": "fit"}),
        ({"cx1": -2, "cy1": -2, "cx2": 1, "cy2": 2}, {"border": {"top": 7, "right": 3}}),
    ],
)
def test_a_window_reopens_as_the_part_that_it_shows(server, region, fields):
    first = server.render(region, 60, 90, window={"top": 9, "left": 20, "rows": 30, "columns": 41}, **fields)
    request = only(first.content).request
    assert "window" not in request and request["descriptor"] == {"rows": 30, "columns": 41}
    again = as_array(server.client.post("/v1/render", json=request))
    assert np.mean(np.abs(again.astype(int) - as_array(first)).max(axis=2) > 2) < 0.01


def test_the_routes_own_json_opens_as_places(server):
    answer = server.client.post("/v1/locations", content=sample("tour.par"))
    assert server.client.post("/v1/locations", content=answer.content).json() == answer.json()
    minibrot = server.client.post("/v1/minibrots", json={"region": {"re": "0", "im": "1.1", "span": "0.1"}, "power": 3})
    request = only(minibrot.content).request
    assert (request["region"], request["power"]) == (minibrot.json()["region"], 3)


def test_a_request_for_numbers_opens_as_a_picture():
    body = """{"region": {"re": 0.12345678901234567890123, "im": 0, "span": 1}, "value": "smooth", "insideValue": "nan",
        "descriptor": {"rows": 3, "columns": 4, "dataType": "float32", "rowBytes": 64}, "format": "raw"}"""
    assert only(body).request == {
        "region": {"re": "0.12345678901234567890123", "im": "0", "span": "1"},
        "descriptor": {"rows": 3, "columns": 4},
    }


def test_the_route_lists_entries_and_refusals(server):
    found = server.client.post("/v1/locations", content=sample("tour.par")).json()["locations"]
    assert [sorted(each) for each in found] == [["name", "notes", "request"]] * 2 + [["name", "notes", "refused"]]
    assert as_array(server.client.post("/v1/render", json=found[0]["request"])).shape == (768, 1024, 4)
    named = server.client.post("/v1/locations?name=spiral", content=sample("spiral.toml"))
    assert named.json()["locations"][0]["name"] == "spiral"


@pytest.mark.parametrize(("body", "cause"), [(b"", "is empty"), (b"(formula 'octo)", "octo")])
def test_a_file_with_nothing_to_draw_is_a_problem(server, body, cause):
    response = server.client.post("/v1/locations", content=body)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert cause in response.json()["detail"]
