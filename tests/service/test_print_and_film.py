"""Colour profiles, resolution and EXR."""

import io

import numpy as np
import OpenEXR
import pytest
from PIL import Image, ImageCms
from PIL.ExifTags import Base as Tag

from tests.support.places import only

REGION = {"re": "-0.6", "im": "0.3", "span": "1.5", "rotation": 25, "mirror": True}
INSIDE = 2**32 - 1


@pytest.mark.parametrize("format", ["png", "jpeg", "webp", "tiff"])
def test_a_picture_is_tagged_srgb_and_has_its_dpi(server, format):
    tile = server.client.get(f"/v1/tiles/0/0/0.{format.replace('tiff', 'png')}?tileSize=8")
    render = server.render(REGION, 9, 16, format=format, dpi=300)
    for picture in (Image.open(io.BytesIO(each.content)) for each in (tile, render)):
        profile = picture.info.get("icc_profile")
        assert "srgb" in picture.info or "sRGB" in ImageCms.getProfileDescription(io.BytesIO(profile))
    dpi = picture.info.get("dpi") or (picture.getexif()[Tag.XResolution], picture.getexif()[Tag.YResolution])
    assert list(map(float, dpi)) == pytest.approx([300, 300], abs=0.01)


def test_a_tiff_opens_as_its_place(server):
    request = only(server.render(REGION, 9, 16, format="tiff", dpi=300).content).request
    assert (request["region"], request["dpi"]) == (REGION, 300)


def exr(server, rows=36, columns=64, region=REGION, **fields):
    response = server.render(region, rows, columns, **{"format": "exr", "maxIterations": 200} | fields)
    assert response.status_code == 200, response.text
    file = OpenEXR.File(io.BytesIO(response.content), separate_channels=True)
    return response.content, file.header(), {name: channel.pixels for name, channel in file.channels().items()}


def test_an_exr_agrees_with_npy(server):
    _, header, channels = exr(server, dpi=150, insideValue="ff0000")
    count, smooth, distance = (
        server.array(REGION, 36, 64, value=value, maxIterations=200) for value in ("count", "smooth", "distance")
    )
    assert {name: pixels.dtype.name for name, pixels in channels.items()} == {"N": "uint32"} | dict.fromkeys(
        ("NF", "DEX", "DEY"), "float32"
    )
    assert (header["Iterations"], header["IterationsBias"], header["xDensity"]) == (201, 1024, 150)
    escaped = count < 200
    assert 0.2 < escaped.mean() < 0.8
    assert np.array_equal(channels["N"], np.where(escaped, count + 1025, np.int64(INSIDE)))
    assert np.allclose((channels["N"] - 1025.0 + channels["NF"])[escaped], smooth[escaped], rtol=0, atol=1e-4)
    assert not channels["NF"][~escaped].any()
    assert np.allclose(np.hypot(channels["DEX"], channels["DEY"]), distance, rtol=1e-4, atol=0)


def test_an_exrs_distance_points_away_from_the_set_with_y_downward(server):
    region = REGION | {"span": "4", "stretch": 2, "stretchAngle": 60}
    _, _, channels = exr(server, region=region)
    smooth = channels["N"].astype(float) + channels["NF"]
    down, right = np.gradient(-smooth)
    far = np.hypot(channels["DEX"], channels["DEY"])[1:-1, 1:-1] > 4
    turn = np.angle((channels["DEX"] + 1j * channels["DEY"]) * (right - 1j * down))[1:-1, 1:-1]
    assert far.sum() > 200 and np.quantile(np.abs(turn[far]), 0.95) < 0.02


def test_an_exrs_window_is_that_part_of_the_whole_and_opens_as_its_place(server):
    whole_file, _, whole = exr(server)
    file, header, part = exr(server, window={"top": 8, "left": 20, "rows": 12, "columns": 30})
    assert all(np.array_equal(part[name], whole[name][8:20, 20:50]) for name in whole)
    assert only(whole_file).request["region"] == REGION
    ours, theirs = only(file).request, only(header["KallesFraktaler2+"]).request
    assert (ours["region"], ours["descriptor"]) == (theirs["region"], theirs["descriptor"])
    assert ours["region"]["span"] == "0.5" and "format" not in ours


def test_a_large_exr_of_a_julia_set(server):
    far = {"re": 300, "im": 0, "span": 1}
    _, header, channels = exr(server, 2049, 2048, far, juliaRe=0, juliaIm=1, maxIterations=2**31 - 1)
    assert (channels["N"] == 1025).all() and header["Iterations"] == str(2**31)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"value": "color"}, "value"),
        ({"antialias": 2}, "antialias"),
        ({"border": {"mode": "constant", "size": 1}}, "border.mode"),
        ({"juliaRe": [0, 1], "juliaIm": 0}, "format"),
    ],
)
def test_what_an_exr_cannot_hold_is_refused(server, fields, field):
    assert server.render(REGION, 9, 16, format="exr", **fields).json()["errors"][0]["field"] == field


def test_a_service_with_no_openexr_says_how_to_get_it_and_still_opens_such_files(server, start_server, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['OpenEXR'] = None")
    bare = start_server(env={"PYTHONPATH": str(tmp_path)})
    refusal = bare.render(REGION, 9, 16, format="exr")
    assert refusal.status_code == 422 and "tilebrot[exr]" in refusal.json()["detail"]
    assert bare.client.post("/v1/locations", content=exr(server)[0]).is_success
