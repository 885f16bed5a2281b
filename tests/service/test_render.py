"""Renders against the oracles, and what their responses say."""

import io
import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.support.oracles import Grid, shallow_truth, steady_count
from tests.support.server import as_array

# It has no symmetry, so that a flip or a half-pixel shift shows.
PLACE = {"re": "-0.6", "im": "0.45", "span": "0.7"}
ROWS, COLUMNS, LIMIT = 37, 53, 200  # primes, which no local size divides


def assert_counts(counts, truth):
    assert truth.steady.mean() > 0.7 and len(np.unique(truth.count)) > 5
    assert np.array_equal(counts[truth.steady], truth.count[truth.steady])


@pytest.mark.parametrize(
    "region",
    [
        PLACE,
        PLACE | {"mirror": True},
        PLACE | {"rotation": 30},
        PLACE | {"rotation": -450, "mirror": True},
        {"cx1": -1.5, "cy1": 0.1, "cx2": 0.4, "cy2": 0.6},
    ],
)
def test_counts_in_each_form_of_region(server, region):
    counts = server.array(region, ROWS, COLUMNS, maxIterations=LIMIT)
    assert counts.dtype == np.int32
    assert_counts(counts, shallow_truth(region, ROWS, COLUMNS, LIMIT))


@pytest.mark.parametrize(
    ("fields", "oracle"),
    [
        ({"escapeRadius": 2}, {"radius": 2}),
        ({"escapeRadius": 1e6}, {"radius": 1e6}),
        ({"power": 3}, {"power": 3}),
        ({"juliaRe": "-0.4", "juliaIm": 0.55}, {"julia": -0.4 + 0.55j}),
    ],
)
def test_counts_in_each_formula(server, fields, oracle):
    counts = server.array(PLACE, ROWS, COLUMNS, maxIterations=LIMIT, **fields)
    assert_counts(counts, shallow_truth(PLACE, ROWS, COLUMNS, LIMIT, **oracle))


def test_smooth_and_distance(server):
    truth = shallow_truth(PLACE, ROWS, COLUMNS, LIMIT)
    smooth = server.array(PLACE, ROWS, COLUMNS, maxIterations=LIMIT, value="smooth")
    distance = server.array(PLACE, ROWS, COLUMNS, maxIterations=LIMIT, value="distance")
    inside, outside = truth.steady & (truth.count == LIMIT), truth.steady & (truth.count < LIMIT)
    assert (smooth.dtype, distance.dtype) == (np.float64, np.float32)
    assert inside.any() and (smooth[inside] == np.inf).all() and (distance[inside] == 0).all()
    assert (abs(smooth[outside] - truth.smooth[outside]) <= 1e-4 + truth.smooth_slack[outside]).all()
    assert np.allclose(distance[outside], truth.distance[outside], rtol=0.02, atol=0.05)


def test_json_numbers_keep_digits_that_a_double_lacks(server):
    region = {"re": "0.0000000000000000000000000000003", "im": "1.0000000000000000000000000000002", "span": "1e-30"}
    numbers = ", ".join(f'"{name}": {value}' for name, value in region.items())
    rest = '"descriptor": {"rows": 6, "columns": 7}, "maxIterations": 1e3, "value": "count"'
    body = f'{{"region": {{{numbers}}}, {rest}}}'
    as_curl_sends_it = {"content-type": "application/x-www-form-urlencoded"}
    counts = as_array(server.client.post("/v1/render", content=body, headers=as_curl_sends_it))
    grid = Grid.of(region, 6, 7)
    truth = {pixel: count for pixel in np.ndindex(6, 7) if (count := steady_count(grid, *pixel, 1000))}
    assert len(truth) > 30 and {pixel: counts[pixel] for pixel in truth} == truth


def test_words_and_numbers_may_be_typed_loosely(server):
    clean = server.render(PLACE, 9, 8, value="count", format="raw", maxIterations=90, descriptor={"dataType": "uint8"})
    region = {"re": " \N{MINUS SIGN}0,6", "im": "+.45", "span": "7E-1"}
    body = {"region": region, "descriptor": {"rows": "9", "columns": 8.0, "dataType": "UInt8"}, "value": "Count "}
    text = json.dumps(body | {"format": "RAW", "maxIterations": "90"}, indent=1).replace("\n", "\r\n")
    assert server.client.post("/v1/render", content=text.encode("utf-8-sig")).content == clean.content


def test_a_client_that_offers_http2_is_served(server):
    body = {"region": PLACE, "descriptor": {"rows": 2, "columns": 2}}
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": ""}
    assert server.client.post("/v1/render", json=body, headers=offer).status_code == 200


def test_a_batch_equals_its_single_renders(server):
    regions = [PLACE, {"cx1": -2, "cy1": -1, "cx2": 1, "cy2": 1.5}, PLACE | {"rotation": 90}]
    singles = [server.array(region, 11, 13, maxIterations=LIMIT) for region in regions]
    assert np.array_equal(server.array(regions, 11, 13, maxIterations=LIMIT), singles)
    assert server.array([PLACE], 11, 13, value="color").shape == (1, 11, 13, 4)


@pytest.mark.parametrize(
    ("fields", "media_type"),
    [
        ({}, "image/png"),
        ({"descriptor": {"dataType": "rgba8"}}, "image/png"),
        ({"value": "smooth"}, "application/x-npy"),
        ({"descriptor": {"dataType": "int16"}}, "application/x-npy"),
        ({"descriptor": {"rowAlignment": 16}}, "application/octet-stream"),
    ],
)
def test_default_format(server, fields, media_type):
    assert server.render(PLACE, 3, 3, **fields).headers["content-type"] == media_type


def test_every_format_shows_the_same_picture_the_same_way_up(server):
    fields = {"maxIterations": LIMIT, "value": "color"}
    colors = server.array(PLACE, ROWS, COLUMNS, **fields)
    truth = shallow_truth(PLACE, ROWS, COLUMNS, LIMIT)
    assert (colors[truth.steady & (truth.count == LIMIT)] == (0, 0, 0, 255)).all()
    assert server.render(PLACE, ROWS, COLUMNS, format="raw", **fields).content == colors.tobytes()
    assert np.array_equal(as_array(server.render(PLACE, ROWS, COLUMNS, format="png", **fields)), colors)
    for format in ("jpeg", "webp"):
        response = server.render(PLACE, ROWS, COLUMNS, format=format, **fields)
        assert Image.open(io.BytesIO(response.content)).format.lower() == format
        assert abs(as_array(response).astype(int) - colors).mean() < 10


def png_chunks(data):
    position = 8
    while position < len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        end = position + 8 + length
        assert zlib.crc32(data[position + 4 : end]) == int.from_bytes(data[end : end + 4])
        yield kind, data[position + 8 : end]
        position = end + 4


def test_a_png_of_many_bands_satisfies_a_strict_decoder(server):
    response = server.render(PLACE, 1301, 1201, maxIterations=30)
    stream = [data for kind, data in png_chunks(response.content) if kind == b"IDAT"]
    assert len(stream) > 3
    assert len(zlib.decompress(b"".join(stream))) == 1301 * (1 + 3 * 1201)  # which checks the Adler-32
    assert np.array_equal(as_array(response), server.array(PLACE, 1301, 1201, maxIterations=30, value="color"))


@pytest.mark.parametrize("format", ["png", "webp"])
def test_a_clear_inside_stays_clear(server, format):
    alpha = as_array(server.render(PLACE, ROWS, COLUMNS, format=format, insideValue="00000000"))[..., 3]
    assert set(np.unique(alpha)) == {0, 255}


def test_a_png_carries_a_request_that_draws_it_again(server):
    device = server.client.get("/v1/devices").json()["best"]
    fields = {"palette": "102030,ffe0a0,c04000", "colorPeriod": "fit", "colorOffset": 0.25, "device": device}
    first = server.render(PLACE | {"rotation": 12.5}, ROWS, COLUMNS, border={"mode": "constant", "top": 2}, **fields)
    carried = json.loads(Image.open(io.BytesIO(first.content)).text["Tilebrot"])
    assert carried["version"] == 1 and "device" not in carried["request"]
    assert carried["request"]["maxIterations"] == int(first.headers["x-max-iterations"])
    assert carried["request"]["colorPeriod"] == float(first.headers["x-color-period"])
    assert np.array_equal(as_array(server.client.post("/v1/render", json=carried["request"])), as_array(first))


def test_colour_fields_each_change_the_picture(server):
    changes = [{}, {"palette": "ff0000,0000ff"}, {"colorPeriod": 7}, {"colorOffset": 0.5}, {"antialias": 2}]
    pictures = {as_array(server.render(PLACE, 20, 20, maxIterations=LIMIT, **each)).tobytes() for each in changes}
    assert len(pictures) == len(changes)


def test_colour_does_not_depend_on_the_limit(server):
    escaped = server.array(PLACE, ROWS, COLUMNS, maxIterations=50) < 50
    low, high = (server.array(PLACE, ROWS, COLUMNS, value="color", maxIterations=limit) for limit in (50, 5000))
    assert np.array_equal(low[escaped], high[escaped])


@pytest.mark.parametrize(("data_type", "largest"), [("uint8", 255), ("float16", 2048), ("int64", 2**63 - 1)])
def test_auto_stays_within_the_type_and_can_be_pinned(server, data_type, largest):
    response = server.render(PLACE, ROWS, COLUMNS, descriptor={"dataType": data_type})
    counts, limit = as_array(response), int(response.headers["x-max-iterations"])
    pinned = server.array(PLACE, ROWS, COLUMNS, maxIterations=limit)
    assert limit <= largest
    assert np.array_equal(counts == largest, pinned == limit)
    assert np.array_equal(counts[pinned < limit], pinned[pinned < limit])


def test_headers_say_what_was_used_and_what_it_cost(server):
    device = server.client.get("/v1/devices").json()["best"]
    response = server.render(PLACE, ROWS, COLUMNS, value="count", maxIterations=20, localSize=[3, 5], device=device)
    headers = response.headers
    assert (headers["x-device"], headers["x-local-size"], headers["x-max-iterations"]) == (device, "3x5", "20")
    assert 0 < float(headers["x-kernel-ms"]) <= float(headers["x-elapsed-ms"])
    assert 0 < int(headers["x-undecided-pixels"]) <= (as_array(response) == 20).sum()
    steps = [step.partition(";dur=")[0] for step in headers["server-timing"].split(", ")]
    assert steps == ["queue", "orbit", "kernel", "encode", "total"]
    assert np.array_equal(as_array(response), server.array(PLACE, ROWS, COLUMNS, maxIterations=20))
