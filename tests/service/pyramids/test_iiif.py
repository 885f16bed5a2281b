import io

import numpy as np
import pytest
from PIL import Image

from tests.service.pyramids.pictures import SHALLOW, SIDE, assert_same_picture, make
from tests.support.server import as_array

HALF, QUARTER = SIDE // 2, SIDE // 4


@pytest.fixture(scope="module")
def made(server):
    return make(server, SHALLOW, maxIterations=100, colorPeriod=8)


def opened(response):
    assert response.status_code == 200, response.text
    return Image.open(io.BytesIO(response.content))


def test_information_names_tiles_that_can_be_had(server, made):
    information = server.client.get(made.links["iiif"]).json()
    assert next(iter(information)) == "@context"
    assert [information[name] for name in ("profile", "width", "height", "maxWidth")] == ["level2", SIDE, SIDE, 2048]
    [tiles] = information["tiles"]
    assert tiles["scaleFactors"] == [2**power for power in range(23)]
    for factor in (1, 2**22):
        side = tiles["width"] * factor
        assert opened(made.iiif(f"{SIDE - side},{SIDE - side},{side},{side}", "256,256")).size == (256, 256)


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("*/*", 'application/ld+json;profile="http://iiif.io/api/image/3/context.json"'),
        ("application/ld+json, application/json", "application/ld+json"),
        ("application/json", "application/json"),
    ],
)
def test_information_is_negotiated(server, made, accept, media_type):
    response = server.client.get(made.links["iiif"], headers={"accept": accept})
    assert response.headers["content-type"].startswith(media_type)
    assert response.headers["vary"] == "Accept"


@pytest.mark.parametrize(
    ("region", "size", "part"),
    [
        ("square", "%5E90,", (0, 0, SIDE, SIDE, 90, 90)),
        ("pct:25,50,50,12.5", "120,", (QUARTER, HALF, HALF, SIDE // 8, 120, 30)),
        (f"{HALF},{QUARTER},{10**30},{SIDE}", ",90", (HALF, QUARTER, HALF, 3 * QUARTER, 60, 90)),
        ("full", "150,40", (0, 0, SIDE, SIDE, 150, 40)),
        (f"7,11,{HALF + 1},{HALF // 3}", "100,", (7, 11, HALF + 1, HALF // 3, 100, 33)),
    ],
)
def test_a_picture_covers_exactly_its_region(made, region, size, part):
    assert_same_picture(as_array(made.iiif(region, size)), made.expected(*part))


@pytest.mark.parametrize(
    ("region", "size", "pixels"),
    [
        ("0,0,300,200", "max", (300, 200)),
        ("0,0,300,200", "100,", (100, 67)),
        ("0,0,300,200", ",33", (50, 33)),
        ("0,0,300,200", "pct:12.25", (37, 25)),
        ("0,0,300,200", "!225,100", (150, 100)),
        ("0,0,300,200", "!400,400", (300, 200)),
        ("0,0,300,200", "^!360,360", (360, 240)),
        ("0,0,30,20", "^pct:150", (45, 30)),
        ("0,0,30,20", "^31,7", (31, 7)),
        ("0,0,100,1", "^max", (2048, 20)),
        ("0,0,100,1", "^!9999,9999", (2048, 20)),
        ("0,0,10000,100", "max", (2048, 20)),
        ("0,0,10000,100", "!5000,5000", (2048, 20)),
        ("0,0,10000,1", "max", (2048, 1)),
        (f"{SIDE - 1},{SIDE - 3},256,256", "max", (1, 3)),
        ("full", "pct:0.000001", (11, 11)),
    ],
)
def test_sizes(made, region, size, pixels):
    assert opened(made.iiif(region, size)).size == pixels


def test_turns_and_mirrors_keep_the_light_of_relief(server):
    made = make(server, SHALLOW, maxIterations=100, shading="relief")
    upright = as_array(made.iiif("pct:0,0,100,50"))
    for mirror, start in (("", upright), ("!", upright[:, ::-1])):
        for quarters, degrees in enumerate(("0", "90", "180.0", "270", "360")):
            turned = as_array(made.iiif("pct:0,0,100,50", rotation=mirror + degrees))
            assert np.array_equal(turned, np.rot90(start, -quarters))


def test_qualities_in_every_format(made):
    brightness = as_array(made.iiif())[..., :3] @ (0.299, 0.587, 0.114)
    assert np.abs(as_array(made.iiif(file="gray.png"))[..., :3] - brightness[..., None]).max() <= 1
    clear = np.abs(brightness - 127.5) > 1
    assert np.array_equal(as_array(made.iiif(file="bitonal.png"))[clear][:, 0], 255 * (brightness[clear] > 127.5))
    tags = set()
    for quality in ("default", "gray", "bitonal"):
        for extension, format in (("png", "PNG"), ("jpg", "JPEG"), ("webp", "WEBP")):
            response = made.iiif(rotation="90", file=f"{quality}.{extension}")
            assert opened(response).format == format
            tags.add(response.headers["etag"])
    assert len(tags) == 9


def test_transparency_survives_turning_and_gray(server):
    made = make(server, SHALLOW, maxIterations=100, insideValue="00000000")
    alpha = as_array(made.iiif())[..., 3]
    assert set(alpha.flat) == {0, 255}
    assert np.array_equal(as_array(made.iiif(rotation="180", file="gray.png"))[..., 3], alpha[::-1, ::-1])
    assert opened(made.iiif(rotation="180", file="gray.jpg")).mode == "L"


@pytest.mark.parametrize(
    ("field", "request_"),
    [
        *(("region", {"region": text}) for text in ("0,0,0,9", f"{SIDE},0,9,9", "-1,0,9,9", "1.5,0,9,9", "0,0,9")),
        *(("region", {"region": text}) for text in ("pct:100,0,9,9", "pct:0,0,1e1,9", "pct:0,0,0,9", "٣,0,9,9")),
        *(("size", {"size": text}) for text in ("full", ",", "0,", "!0,9", "!9,", "pct:0", "2049,", "^1,2049", "^")),
        *(("size", {"region": "0,0,10,10", "size": text}) for text in ("11,", "10,11", "pct:100.1", "!20,3000")),
        ("size", {"region": "0,0,1000,1", "size": "10,"}),
        *(("rotation", {"rotation": text}) for text in ("45", "450", "-90", "!", "90.5", "nan")),
        ("quality", {"file": "native.png"}),
        *(("format", {"file": text}) for text in ("default", "default.tif", "gray.npy")),
        ("power", {"file": "default.png?power=3"}),
    ],
)
def test_bad_requests_get_400(made, field, request_):
    response = made.iiif(**request_)
    assert response.status_code == response.json()["status"] == 400
    assert response.json()["errors"][0]["field"] == field


@pytest.mark.parametrize("rest", ["", "/info.json", "/full/max/0/default.jpg"])
def test_an_unknown_id_gets_404(server, rest):
    assert server.client.get(f"/v1/pyramids/iiif/away{rest}").status_code == 404


def test_an_id_may_be_escaped(server):
    assert server.client.get("/v1/pyramids/iiif/h%6Fme/info.json").json()["id"].endswith("/iiif/home")
