"""How the commands get from places and options to a request."""

import gzip
import json
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.server import as_array
from tilebrot import places

SAVED = {
    "region": {"re": "-0.75", "im": "0.1", "span": "0.5"},
    "descriptor": {"rows": 12, "columns": 16},
    "maxIterations": 7,
    "colorCurve": "1,2,9",
    "insideValue": "102030",
    "antialias": 2,
}


@pytest.fixture
def rendered(tilebrot, server):
    """The request in the picture that `tilebrot render` makes from some arguments."""
    Path("saved.json").write_text(json.dumps(SAVED))

    def render(*arguments):
        tilebrot.run("render", *arguments, "--url", server.url, "-o", "a.png", "--overwrite")
        with Image.open("a.png") as picture:
            return json.loads(picture.info["Tilebrot"])["request"]

    return render


def test_a_stored_limit_applies_only_to_its_own_view(rendered):
    for same_view in [], ["--span", "5e-1", "--palette", "moss"], ["--zoom", "8", "--size", "8x8", "--power", "2"]:
        assert rendered("saved.json", *same_view)["maxIterations"] == 7
    for another in ["--span", "0.01"], ["--zoom", "9"], ["--im", "0.2"], ["--formula", "tricorn"]:
        assert rendered("saved.json", *another)["maxIterations"] >= 1024
    assert rendered("saved.json", "--span", "0.01", "--max-iterations", "9")["maxIterations"] == 9


def test_options_set_their_fields(rendered):
    options = "--zoom 2,5e3 --stretch 2 --stretch-angle -30 --color-period 9 --light-angle 45 --shading-strength 0.5"
    request = rendered(json.dumps(SAVED), *options.split(), "--undecided-value", "ff0000")
    assert request["region"] == SAVED["region"] | {"span": "0.0016", "stretch": 2, "stretchAngle": -30}
    fields = "colorPeriod", "colorCurve", "lightAngle", "shadingStrength", "undecidedValue"
    assert [request.get(name) for name in fields] == [9, None, 45, 0.5, "ff0000"]


@pytest.mark.parametrize("size", ["60x30", "30x60"])
def test_the_default_place_shows_the_formulas_whole_set(rendered, server, size):
    request = rendered("--formula", "Burning-Ship", "--size", size, "--max-iterations", "50")
    assert (request["region"]["re"], request["region"]["im"]) == ("-0.4", "-0.5")
    inside = as_array(server.client.post("/v1/render", json=request | {"value": "count"})) == 50
    assert inside.sum() == inside[1:-1, 1:-1].sum() > 50


def test_a_picture_gives_numbers_and_numbers_a_picture(tilebrot, rendered, server):
    tilebrot.run("render", "saved.json", "--url", server.url, "-o", "a.npy")
    assert np.array_equal(np.load("a.npy"), server.array(SAVED["region"], 12, 16, maxIterations=7))
    numbers = SAVED | {"value": "smooth", "insideValue": -1, "antialias": 1, "format": "npy"}
    assert not {"value", "insideValue"} & rendered(json.dumps(numbers)).keys()


def test_a_minibrot_is_a_place(tilebrot, rendered, server, capsys):
    link = "#re=-1.75&im=0&span=0.1&maxIterations=5&palette=moss&rotation=10"
    assert "period 3" in tilebrot.run("minibrot", link, "--size", "16x12", "--url", server.url)
    request = rendered(tilebrot.printed)
    assert abs(Decimal(request["region"]["re"]) + Decimal("1.7548776662466928")) < 1e-9
    assert (request["palette"], request["region"]["rotation"]) == ("moss", 10) and request["maxIterations"] > 5


@pytest.mark.parametrize("name", ["big.png", "big.tif"])
def test_only_the_request_of_a_large_poster_is_uploaded(tilebrot, rendered, server, monkeypatch, name):
    tilebrot.run("render", "saved.json", "--size", "17000x2", "--url", server.url, "-o", name)
    monkeypatch.setattr(places, "_MOST_BYTES", 20)
    assert rendered(name)["descriptor"] == {"rows": 2, "columns": 17_000}


def test_a_job_of_version_1_keeps_the_colors_that_its_file_then_had(tilebrot, server):
    stored = Path(__file__).parents[1] / "stored/v1/poster.png.partial.gz"
    Path("a.png.partial").write_bytes(gzip.decompress(stored.read_bytes()))
    shutil.copy("a.png.partial", "b.png.partial")
    region = {"re": "-0.7453", "im": "0.1127", "span": "0.005"}
    command = ["render", "--size", "96x64", "--url", server.url]
    tilebrot.run(*command, json.dumps(SAVED | {"region": region}), "-o", "a.png")
    assert json.loads(Image.open("a.png").info["Tilebrot"])["request"]["palette"] == "moss"
    assert "with another" in tilebrot.run(*command, json.dumps(SAVED), "-o", "b.png", fails=True)


def test_the_version(tilebrot, server):
    tilebrot.run("--version")
    assert tilebrot.printed.split() == ["tilebrot", server.client.get("/openapi.json").json()["info"]["version"]]
