"""XYZ and Deep Zoom."""

from xml.etree import ElementTree

import pytest

from tests.service.pyramids.pictures import DEEP, DEEP_TIP, SHALLOW, SIDE, assert_same_picture, likeness, make
from tests.support.server import as_array


@pytest.fixture(scope="module")
def shallow(server):
    return make(server, SHALLOW, maxIterations=200, colorPeriod=8)


def test_tilejson(server, shallow):
    document = server.client.get(shallow.links["tilejson"]).json()
    assert document["tiles"] == [shallow.links["xyz"]]
    assert [document[name] for name in ("tilejson", "scheme", "minzoom", "maxzoom")] == ["3.0.0", "xyz", 0, 22]


def test_tile_0_0_0_is_the_square(server, shallow):
    assert_same_picture(as_array(shallow.xyz(0, 0, 0)), as_array(server.render(SHALLOW, 256, 256, **shallow.fields)))


def test_the_last_level_has_the_pixels_of_the_full_image(server):
    made = make(server, DEEP, colorPeriod=3)
    x, y = (place // 256 for place in DEEP_TIP)
    assert_same_picture(as_array(made.xyz(22, x, y)), made.expected(256 * x, 256 * y, 256, 256, 256, 256))
    assert_same_picture(as_array(made.dzi(30, x, y)), made.expected(256 * x - 1, 256 * y - 1, 258, 258, 258, 258))


def test_deep_zoom_tiles_are_cut_as_the_descriptor_says(server, shallow):
    image = ElementTree.fromstring(server.client.get(shallow.links["dzi"]).content)
    assert image.tag == "{http://schemas.microsoft.com/deepzoom/2008}Image"
    assert image[0].attrib == {"Width": str(SIDE), "Height": str(SIDE)}
    size, overlap = int(image.get("TileSize")), int(image.get("Overlap"))
    assert (size, overlap, image.get("Format")) == (256, 1, "png")
    whole = shallow.expected(0, 0, SIDE, SIDE, 1024, 1024)
    for column, row in ((0, 0), (3, 0), (0, 3), (3, 3), (1, 0), (0, 2), (2, 1)):
        rows, columns = (slice(max(each * size - overlap, 0), (each + 1) * size + overlap) for each in (row, column))
        assert_same_picture(as_array(shallow.dzi(10, column, row)), whole[rows, columns], 0.999)


@pytest.mark.parametrize("level", [0, 1, 5, 7])
def test_small_deep_zoom_levels_are_the_whole_square(shallow, level):
    assert likeness(as_array(shallow.dzi(level, 0, 0)), shallow.expected(0, 0, SIDE, SIDE, 2**level, 2**level)) > 0.99


@pytest.mark.parametrize(("extension", "media_type"), [("jpg", "image/jpeg"), ("WEBP", "image/webp")])
def test_other_formats(server, extension, media_type):
    for path in ("xyz/home/1/0/1", "dzi/home_files/9/0_1"):
        assert server.client.get(f"/v1/pyramids/{path}.{extension}").headers["content-type"] == media_type


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("xyz/home/0/1/0.png", 404),
        ("xyz/home/3/0/8.png", 404),
        ("xyz/home/3/-1/0.png", 404),
        ("xyz/home/23/0/0.png", 404),
        pytest.param(f"xyz/home/{'9' * 5000}/0/0.png", 404, id="a huge zoom"),
        ("xyz/away/0/0/0.png", 404),
        ("xyz/away.json", 404),
        ("xyz/home/0/x/0.png", 422),
        ("xyz/home/0/0/0.npy", 422),
        ("xyz/home/0/0/0.png?power=3", 422),
        ("dzi/home_files/8/1_0.png", 404),
        ("dzi/home_files/3/0_1.png", 404),
        ("dzi/home_files/31/0_0.png", 404),
        ("dzi/away.dzi", 404),
    ],
)
def test_problems(server, path, status):
    response = server.client.get(f"/v1/pyramids/{path}")
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["errors"]
