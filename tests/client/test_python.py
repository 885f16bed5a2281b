"""`import tilebrot`, as docs/python.md gives it."""

import io
import json
import re
import signal
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import psutil
import pytest
from PIL import Image

import tilebrot as package
from tests.support.samples import SAMPLES
from tests.support.server import ENDLESS, PATIENCE, as_array, environment, wait_until
from tilebrot import Client, Error, arrays, parts
from tilebrot.parts import Window

MANUAL = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
FIRST_EXAMPLE, *EXAMPLES = re.findall(r"^```python\n(.*?)^```", MANUAL, re.S | re.M)
VALLEY = {"re": "-0.75", "im": "0.1", "span": "0.5"}


@pytest.fixture
def client(relay):
    with Client(relay.url, retries=1) as opened:
        yield opened


@pytest.fixture
def small_pieces(monkeypatch):
    """So that small renders are split as large ones are."""
    monkeypatch.setattr(arrays, "_UNSPLIT_SAMPLES", 500)
    monkeypatch.setattr(arrays, "_PIECE_BYTES", 2000)
    monkeypatch.setattr(parts, "_BATCH_BYTES", 200)


def test_its_own_service_renders_and_ends_with_it(tmp_path, cache_dir):
    (tmp_path / "fastapi.py").write_text("raise ImportError('the service must not see this')")
    checks = """
import psutil, sys
assert not psutil.Process().children()
assert not {"pyopencl", "tilebrot_gpu", "tilebrot_service"} & set(sys.modules)
"""
    command = [sys.executable, "-W", "error", "-c", FIRST_EXAMPLE + checks]
    done = subprocess.run(command, cwd=tmp_path, env=environment(cache_dir=cache_dir), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert Image.open(tmp_path / "seahorses.png").size == (640, 360)


def test_forked_processes_get_their_own_answers(server):
    script = f"""
import multiprocessing, tilebrot
client = tilebrot.Client("{server.url}", retries=0)
def limit(number):
    return int(client.render(dict(re=0, im=0, span=0.1), 2, 2, value="count", max_iterations=number).array.max())
limit(1)
with multiprocessing.get_context("fork").Pool(4) as pool:
    assert pool.map(limit, range(1, 99), 1) == list(range(1, 99))
assert limit(7) == 7
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=PATIENCE)


def test_a_service_that_cannot_start_says_why(monkeypatch):
    monkeypatch.setenv("TILEBROT_ARITHMETIC", "abacus")
    before = psutil.Process().children()
    with pytest.raises(Error, match="did not start: TILEBROT_ARITHMETIC"):
        package.Client()
    assert psutil.Process().children() == before


def test_the_examples_of_the_manual(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Client(server.url) as client:
        variables = {"client": client}
        for example in EXAMPLES:
            exec(example, variables)
    assert np.isinf(np.load("smooth.npy")[1000, 1800]) and np.load("smooth.npy").all()
    data_set = np.load("julia.npz")
    assert data_set["images"].shape == (2000, 64, 64)
    for index in 0, 1234, 1999:
        re, im = data_set["constants"][index]
        alone = server.array(variables["square"], 64, 64, juliaRe=re, juliaIm=im, maxIterations=255)
        assert np.array_equal(data_set["images"][index], alone)
    assert variables["area"] - 0.003 < 1.5066 < variables["area"] + variables["undecided"] + 0.003
    assert 0 < variables["undecided"] < 0.02


def test_numbers_of_any_kind_mean_their_digits(client, relay):
    region = {"re": Decimal("-0." + "3" * 40), "im": np.float32(0.1), "span": 0.1, "stretch_angle": np.int8(3)}
    fields = {"max_iterations": np.int64(9), "inside_value": float("nan"), "data_type": np.float32, "palette": None}
    result = client.render(region | {"mirror": np.True_}, np.uint8(4), 5.0, value="smooth", **fields)
    assert relay.requests[0]["region"] == {
        "re": "-0." + "3" * 40,
        "im": "0.1",
        "span": 0.1,
        "stretchAngle": 3,
        "mirror": True,
    }
    assert result.array.dtype == np.float32 and np.isnan(result.array).all() and result.array.flags.writeable


REGIONS = [VALLEY | {"span": 4 / 3**zoom} for zoom in range(9)]


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize(
    ("region", "fields", "channels"),
    [
        (VALLEY, {"colorPeriod": "fit", "border": {"mode": "replicate", "size": 3}}, 3),
        (VALLEY, {"colorPeriod": "equalize", "undecidedValue": "ff000080", "maxIterations": 99}, 4),
        ({"re": 0, "im": 0, "span": 0.1}, {"colorCurve": "equalize"}, 3),
        (VALLEY, {"value": "count"}, None),
        (VALLEY, {"value": "smooth", "window": {"top": 3, "left": 2, "rows": 25, "columns": 33}}, None),
        (REGIONS, {"value": "count"}, None),
        (REGIONS, {"value": "color", "maxIterations": 80}, 3),
        (VALLEY, {"value": "distance", "juliaRe": [-0.8, 0.3, 0], "juliaIm": 0.156, "maxIterations": 99}, None),
    ],
)
def test_a_render_equals_one_request_and_can_be_repeated(client, server, request, split, region, fields, channels):
    if split:
        request.getfixturevalue("small_pieces")
    response = server.render(region, 30, 40, format="npy", **{"value": "color"} | fields)
    expected = as_array(response)[..., :channels]
    result = client.render(region, 30, 40, **fields)
    assert np.array_equal(result.array, expected) and result.array.dtype == expected.dtype
    assert result.undecided_pixels == int(response.headers["x-undecided-pixels"])
    assert not re.search("auto|fit|equalize", json.dumps(result.request))
    assert np.array_equal(as_array(server.client.post("/v1/render", json=result.request))[..., :channels], expected)
    assert np.array_equal(client.render(result.request), expected)
    assert Image.open(io.BytesIO(result._repr_png_())).width in (33, 40, 80, 120)


def test_a_memory_map_is_filled_and_may_be_saved_over_itself(client, server, small_pieces, tmp_path):
    out = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint16, (30, 40))
    result = client.render(VALLEY, 30, 40, value="count", max_iterations=99, out=out)
    assert result.array is out
    result.save(tmp_path / "a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), server.array(VALLEY, 30, 40, maxIterations=99))


def test_a_service_with_low_limits_gets_smaller_requests(start_server, server):
    with Client(start_server(max_side=24, max_pixels=400, max_json_bytes=400).url) as client:
        for region, rows, columns in (VALLEY, 30, 40), (REGIONS, 4, 6):
            result = client.render(region, rows, columns, value="count", max_iterations=99)
            assert np.array_equal(result.array, server.array(region, rows, columns, maxIterations=99))


def test_a_batch_that_misses_the_deadline_is_split(client, relay, server):
    relay.fault = lambda number, body: (504, {}) if len(body["region"]) * Window.of(body).pixels > 700 else None
    result = client.render(REGIONS[:3], 30, 40, value="count")
    assert np.array_equal(result.array, server.array(REGIONS[:3], 30, 40))


def test_ctrl_c_stops_all_the_pieces_and_leaves_the_client_working(server, small_pieces):
    def interrupt():
        wait_until(lambda: server.metric("renders_in_progress") > 1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
    endless = dict(parse_qsl(ENDLESS))
    with Client(server.url) as client:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            # One pixel of the first region is rendered before the pieces, so it must escape.
            client.render([{"re": 9, "im": 9, "span": 1}, *[{"re": 0, "im": 0, "span": 0.1}] * 9], 30, 40, **endless)
        wait_until(lambda: not server.metric("renders_in_progress"))
        assert client.render(VALLEY, 30, 40).array.any()


@pytest.mark.parametrize(
    ("region", "fields", "detail"),
    [
        (VALLEY, {"max_iteration": 5}, "did you mean maxIterations"),
        (VALLEY, {"rows": 0}, "descriptor.rows: must be a whole number"),
        (VALLEY, {"rows": 10**9, "columns": 10**9}, "give a memory map"),
        (VALLEY, {"out": np.zeros((40, 30, 3), np.uint8)}, r"out: must be \(30, 40, 3\)"),
        ([*REGIONS, VALLEY | {"span": -1}], {"value": "count"}, r"region\[9\].span"),
        (REGIONS, {"julia_re": [0, 1], "julia_im": 0}, "juliaRe: has 2 items"),
        ([], {}, "empty list"),
    ],
)
def test_a_refusal_names_its_field(client, small_pieces, region, fields, detail):
    with pytest.raises(Error, match=detail) as refusal:
        client.render(region, **{"rows": 30, "columns": 40} | fields)
    assert refusal.value.status == 422 and re.search(detail, refusal.value.detail)


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
def test_a_saved_picture_opens_again_as_a_place(client, tmp_path, suffix):
    result = client.render(VALLEY, 30, 40, color_period="fit", palette=["001133", "ffcc66"])
    result.save(path := tmp_path / f"a{suffix}")
    assert np.array_equal(Image.open(path), result.array)
    (location,) = client.locations(path)
    assert np.array_equal(client.render(location["request"]).array, result.array)
    result.save(tmp_path / "a.jpg")
    assert np.abs(np.asarray(Image.open(tmp_path / "a.jpg"), float) - result.array).mean() < 12


def test_the_other_routes(server):
    with Client(server.url) as client:
        assert "Rabbit" in [location["name"] for location in client.locations(SAMPLES / "tour.par")]
        assert client.minibrot({"re": -1.75, "im": 0, "span": 0.1}, max_period=10)["period"] == 3
        matrix = np.arange(16.0).reshape(4, 4)
        filled = client.borders(matrix, border=1, border_mode="replicate")
        assert np.array_equal(filled, np.pad(matrix[1:3, 1:3], 1, "edge"))
        assert client.devices()[0]["key"] == server.client.get("/v1/devices").json()["best"]
        assert (client.formulas()[0]["name"], client.palettes()[0]["name"]) == ("mandelbrot", "dusk")
    with pytest.raises(Error, match="closed"):
        client.devices()
