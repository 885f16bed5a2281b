import numpy as np
import pytest

from tests.support.samples import VERSION_1_REQUEST, png_with, sample
from tests.support.server import as_array
from tilebrot_service.locations import read_locations


@pytest.mark.parametrize("kind", ["tEXt", "zTXt", "iTXt"])
@pytest.mark.parametrize("name", ["seahorse.kfr", "needle.f3.toml"])
def test_another_programs_picture_gives_its_location_and_its_own_size(name, kind):
    (found,) = read_locations(png_with("Comment", sample(name).decode(), kind, size=(40, 30)))
    assert found.request == read_locations(sample(name))[0].request | {"descriptor": {"rows": 30, "columns": 40}}


def test_the_text_may_follow_the_pixels():
    picture = png_with("Comment", sample("spiral.toml").decode())
    text, pixels, end = (picture.index(kind) - 4 for kind in (b"tEXt", b"IDAT", b"IEND"))
    moved = picture[:text] + picture[pixels:end] + picture[text:pixels] + picture[end:]
    assert read_locations(moved) == read_locations(picture)


def test_a_picture_of_version_1_opens_whole():
    assert read_locations(png_with("Tilebrot", VERSION_1_REQUEST))[0].request == {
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
        (png_with("Tilebrot", "[" * 100_000), "not a request"),
        (png_with("Tilebrot", VERSION_1_REQUEST).replace(b"7453", b"7454"), "damaged"),
        (png_with("Comment", " " * 2**23, "zTXt"), "has over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_picture_with_no_sound_location_is_refused(picture, cause):
    with pytest.raises(ValueError, match=cause):
        read_locations(picture)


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
