import random
from urllib.parse import urlsplit

import numpy as np
import pytest

from tests.service.pyramids.pictures import DEEP, SHALLOW, SIDE, assert_same_picture, make
from tests.support.oracles import Grid, steady_count, tile_region
from tests.support.server import as_array


def test_links_are_absolute_and_have_no_query(server):
    links = make(server, SHALLOW, palette="001133,ffcc66", maxIterations=300).links
    assert links["iiif"].endswith("/info.json")
    assert links["dzi"].endswith(".dzi")
    for name in ("tilejson", "iiif", "dzi"):
        assert links[name].startswith(f"{server.url}/")
        assert not urlsplit(links[name]).query
        assert server.client.get(links[name]).status_code == server.client.head(links[name]).status_code == 200


def test_a_deep_tile_matches_the_oracle(server):
    limit = 272
    made = make(server, DEEP, palette="ffffff", maxIterations=limit)
    escaped = as_array(made.xyz(1, 0, 1))[..., 0] > 0
    grid = Grid.of(DEEP, 512, 512)
    dice = random.Random(2)
    for wanted in (True, False):
        for row, column in dice.sample(np.argwhere(escaped == wanted).tolist(), 20):
            count = steady_count(grid, 256 + row, column, limit)
            assert count is None or (count < limit) == wanted


def test_the_template_keeps_every_option(server):
    region = {"re": "0.1", "im": "0.2", "span": "1.5", "rotation": 30, "mirror": True}
    fields = {"juliaRe": "-0.8", "juliaIm": "0.156", "palette": "001133,ffcc66,ff0000", "colorPeriod": 20}
    fields |= {"colorOffset": 0.25, "antialias": 2, "maxIterations": 90, "escapeRadius": 9, "insideValue": "00ff0080"}
    made = make(server, region, **fields)
    tile = as_array(made.xyz(1, 1, 0))
    assert_same_picture(tile, made.expected(SIDE // 2, 0, SIDE // 2, SIDE // 2, 256, 256))
    assert (tile == (0, 255, 0, 128)).all(axis=2).any()


def test_a_pyramid_keeps_its_formula_and_its_stretch(server):
    region = {"re": "-1.755", "im": "-0.03", "span": "0.1", "mirror": True, "stretch": 3, "stretchAngle": 40}
    fields = {"formula": "burning-ship", "maxIterations": 40}
    quarter = {"top": 0, "left": 256, "rows": 256, "columns": 256}
    expected = as_array(server.render(region, 512, 512, window=quarter, **fields))
    assert_same_picture(as_array(make(server, region, **fields).xyz(1, 1, 0)), expected)


def test_tiles_of_512_show_the_same_image_in_every_protocol(server):
    made = make(server, SHALLOW, tileSize=512, maxIterations=300)
    tile = made.xyz(1, 1, 0)
    assert_same_picture(as_array(tile), made.expected(SIDE // 2, 0, SIDE // 2, SIDE // 2, 512, 512))
    assert made.iiif(f"{SIDE // 2},0,{SIDE // 2},{SIDE // 2}", "512,").content == tile.content
    assert np.array_equal(as_array(made.dzi(10, 1, 0))[:-1, 1:], as_array(tile))
    tilejson, [tiles] = (
        server.client.get(made.links["tilejson"]).json(),
        server.client.get(made.links["iiif"]).json()["tiles"],
    )
    assert (tilejson["tileSize"], tilejson["maxzoom"], made.xyz(22, 0, 0).status_code) == (512, 21, 404)
    assert (tiles["width"], tiles["scaleFactors"]) == (512, [2**shift for shift in range(22)])
    assert 'TileSize="512"' in server.client.get(made.links["dzi"]).text


def test_every_link_ignores_v_and_may_be_kept(server):
    links = make(server, SHALLOW).links
    for url in (*(link.format(z=0, x=0, y=0) for link in links.values()), "/v1/tiles/0/0/0.png"):
        plain, refreshed = server.client.get(url), server.client.get(f"{url}?v=2027-spring")
        assert (plain.content, plain.headers["etag"]) == (refreshed.content, refreshed.headers["etag"])
        known = server.client.get(url, headers={"if-none-match": plain.headers["etag"]})
        assert (known.status_code, known.content) == (304, b"")
        assert known.headers["cache-control"] == plain.headers["cache-control"] == "public, max-age=86400"
    forged = server.client.get(links["tilejson"], headers={"x-forwarded-host": "elsewhere.example"})
    assert forged.headers["cache-control"].startswith("private")


def test_a_locations_request_goes_as_it_is_to_the_other_routes(server):
    colors = {"palette": "ember", "colorCurve": "equalize", "shading": "relief", "border": {"size": 2}}
    picture = server.render({"re": "-1.75", "im": "0", "span": "0.1", "rotation": 5}, 20, 30, format="png", **colors)
    [location] = server.client.post("/v1/locations", content=picture.content).json()["locations"]
    assert server.client.post("/v1/minibrots", json=location["request"]).json()["period"] == 3
    links = server.client.post("/v1/pyramids", json=location["request"]).json()
    fields = {name: value for name, value in location["request"].items() if name not in ("descriptor", "border")}
    assert links == make(server, **fields).links


def test_fit_and_auto_leave_no_seams(server):
    made = make(server, SHALLOW, colorPeriod="fit")
    period = server.render(SHALLOW, 256, 256, colorPeriod="fit").headers["x-color-period"]
    assert made.links == make(server, SHALLOW, colorPeriod=period).links
    stitched = np.vstack([np.hstack([as_array(made.xyz(1, x, y)) for x in (0, 1)]) for y in (0, 1)])
    assert_same_picture(stitched, as_array(server.render(SHALLOW, 512, 512, colorPeriod=period)), 0.999)


def test_every_protocol_shares_the_cache_and_etags_of_plain_tiles(server):
    plain = server.client.get("/v1/tiles/5/9/14.png")
    side = SIDE >> 5
    square = make(server, tile_region(5, 9, 14))
    for response in (
        server.client.get("/v1/pyramids/xyz/home/5/9/14.png?near=here"),
        server.client.get(f"/v1/pyramids/iiif/home/{9 * side},{14 * side},{side},{side}/256,/0/color.png"),
        square.xyz(0, 0, 0),
        square.iiif("full", "256,256"),
        square.dzi(8, 0, 0),
    ):
        assert (response.headers["x-cache"], response.headers["etag"]) == ("hit", plain.headers["etag"])
        assert response.content == plain.content
    assert square.xyz(0, 0, 0, headers={"if-none-match": plain.headers["etag"]}).status_code == 304


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"window": {"rows": 1, "columns": 1}}, "window"),
        ({"format": "png"}, "format"),
        ({"tileSize": 300}, "tileSize"),
        ({"value": "smooth"}, "value"),
        ({"region": [SHALLOW]}, "region"),
        ({"region": SHALLOW | {"span": "1e-10025"}}, "region.span"),
        ({"palette": "no such"}, "palette"),
        ({"juliaRe": 0}, "juliaIm"),
        ({"insideValue": "inf"}, "insideValue"),
        ({"device": "none"}, "device"),
        ({"localSize": [4096, 4096]}, "localSize"),
    ],
)
def test_a_pyramid_that_could_not_be_served_is_refused(server, fields, field):
    response = server.client.post("/v1/pyramids", json={"region": SHALLOW} | fields)
    assert response.status_code == 422
    assert [error["field"] for error in response.json()["errors"]] == [field]


def test_the_deepest_pyramids_offer_only_the_levels_within_the_limit(server):
    digits = "".join(random.Random(3).choices("0123456789", k=10_040))
    made = make(server, {"re": f"3.{digits}", "im": f"3.{digits[::-1]}", "span": "1e-10023"})
    assert server.client.get(made.links["tilejson"]).json()["maxzoom"] == 2
    assert server.client.get(made.links["iiif"]).json()["tiles"][0]["scaleFactors"] == [2**20, 2**21, 2**22]
    assert [made.xyz(2, 1, 1).status_code, made.dzi(10, 1, 1).status_code] == [200, 200]
    assert [made.xyz(3, 1, 1).status_code, made.dzi(11, 1, 1).status_code] == [422, 422]
    assert made.iiif("0,0,64,64").status_code == 400


def test_links_follow_a_tls_proxy_with_a_prefix(server):
    headers = {"x-forwarded-proto": "https", "x-forwarded-host": "example.org", "x-forwarded-prefix": "/maps/fractal"}
    outside = "https://example.org/maps/fractal"
    links = server.client.post("/v1/pyramids", json={"region": SHALLOW}, headers=headers).json()
    assert {name: url.replace(outside, server.url) for name, url in links.items()} == make(server, SHALLOW).links
    assert all(url.startswith(f"{outside}/v1/") for url in links.values())

    def get(url):
        return server.client.get(url.removeprefix(outside), headers=headers)

    assert get(links["tilejson"]).json()["tiles"] == [links["xyz"]]
    base = get(links["iiif"]).json()["id"]
    assert f"{base}/info.json" == get(base).headers["location"] == links["iiif"]


def test_another_replica_serves_the_id_under_its_own_address_and_limits(server, start_server):
    made = make(server, SHALLOW, antialias=2)
    other = start_server(public_url="https://example.org/fractal/", max_samples=4 * 300**2)
    path = "/fractal" + urlsplit(made.links["iiif"]).path.removesuffix("/info.json")
    information = other.client.get(f"{path}/info.json").json()
    assert (information["id"], information["maxWidth"]) == (f"https://example.org{path}", 300)
    assert other.client.get(f"{path}/full/max/0/default.png").content == made.iiif("full", "300,").content
