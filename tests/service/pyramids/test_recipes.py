"""The recipes of docs/clients.md, as they stand there, in the real clients."""

import functools
import http.server
import io
import json
import re
import shutil
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.service.pyramids.pictures import DEEP, DEEP_TIP, SIDE, Made, assert_same_picture, assert_telling, likeness
from tests.support.oracles import shallow_truth
from tests.support.server import PATIENCE, as_array, wait_until
from tests.viewer.conftest import browser  # noqa: F401 (a fixture)

ROOT = Path(__file__).parents[3]
RECIPES = dict(
    re.findall(r"^## ([^\n]+)\n(?:(?!^## ).)*?^```\w+\n(.*?)^```", (ROOT / "docs/clients.md").read_text(), re.S | re.M)
)
WINDOW = 512

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("recipes")


@pytest.fixture
def follow(server, folder, monkeypatch):
    """Runs a recipe for the shell or for Python, and gives the latter's variables."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run(title):
        code, variables = RECIPES[title].replace("http://127.0.0.1:8000", server.url), {}
        if code.startswith("curl"):
            subprocess.run(["sh", "-ec", code], check=True)
        else:
            exec(code, variables)
        return variables

    return run


@pytest.fixture
def pyramid(server, follow):
    follow("Making a pyramid")
    return Made(server, DEEP, {"colorPeriod": 12}, json.loads(Path("pyramid.json").read_text()))


@pytest.fixture(scope="module")
def site(folder):
    if not (ROOT / "node_modules").exists():
        pytest.skip("the npm packages are not installed")
    (folder / "node_modules").symlink_to(ROOT / "node_modules")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{files.server_port}"
        files.shutdown()


@pytest.fixture
def open_page(browser, site, pyramid):  # noqa: F811
    page = browser.new_page(viewport={"width": WINDOW, "height": WINDOW})
    page.set_default_timeout(1000 * PATIENCE)
    failures = []
    page.on("pageerror", lambda error: failures.append(error))
    page.on("response", lambda reply: "/v1/" in reply.url and not reply.ok and failures.append(reply.url))

    def show(html):
        Path("page.html").write_text(html)
        page.goto(f"{site}/page.html")
        return page

    yield show
    page.close()
    assert not failures


def assert_comes_to_show(page, pyramid, x, y, side):
    expected = pyramid.expected(x, y, side, side, WINDOW, WINDOW)

    def screenshot():
        return np.asarray(Image.open(io.BytesIO(page.screenshot(style=".leaflet-control { display: none }"))))

    wait_until(lambda: likeness(screenshot(), expected) > 0.995)
    assert_telling(expected, 0.995)


def test_every_recipe_is_run_here():
    source = Path(__file__).read_text()
    assert (ROOT / "docs/clients.md").read_text().count("```") == 2 * len(RECIPES)
    assert all(f'"{title}"' in source for title in RECIPES)


def test_curl(server, follow):
    follow("curl")
    assert Path("tile.png").read_bytes() == server.client.get("/v1/tiles/3/2/3.png?tileSize=512").content
    expected = as_array(server.render({"re": "-0.7453", "im": "0.1127", "span": "0.005"}, 360, 640))
    assert np.array_equal(Image.open("view.png").convert("RGBA"), expected)


def assert_counts(counts, region):
    truth = shallow_truth(region, 90, 150, 200)
    assert np.array_equal(counts[truth.steady], truth.count[truth.steady])


def test_numpy(follow):
    made = follow("NumPy")
    assert_counts(made["counts"], made["request"]["region"])


def test_numpy_with_strides(follow):
    made = follow("NumPy with strides")
    assert made["counts"].strides == (90 * 512, 512, 2)
    for counts, region in zip(made["counts"], made["request"]["region"], strict=True):
        assert_counts(counts, region)


def test_rasterio(follow, pyramid):
    made = follow("GDAL and rasterio")
    assert_same_picture(made["overview"].transpose(1, 2, 0), pyramid.expected(0, 0, SIDE, SIDE, 512, 512))
    detail = pyramid.expected(397_284_300, 536_870_800, 400, 300, 400, 300)
    assert_same_picture(made["detail"].transpose(1, 2, 0), detail)


def test_leaflet(open_page, pyramid):
    page = open_page(RECIPES["Leaflet"])
    assert_comes_to_show(page, pyramid, 0, 0, SIDE)
    page.evaluate("(point) => void map.setView(map.unproject(point, 22), 22, { animate: false })", list(DEEP_TIP))
    assert_comes_to_show(page, pyramid, DEEP_TIP[0] - WINDOW // 2, DEEP_TIP[1] - WINDOW // 2, WINDOW)


def test_leaflet_shows_a_public_pyramid_of_a_keyed_service(open_page, pyramid, start_server):
    keyed = start_server(api_keys="secret")
    script = RECIPES["A public pyramid"].replace("http://127.0.0.1:8000", keyed.url)
    subprocess.run(["sh", "-ec", f"KEY=secret; {script}"], check=True)
    assert keyed.url in Path("pyramid.json").read_text()
    assert_comes_to_show(open_page(RECIPES["Leaflet"]), pyramid, 0, 0, SIDE)


@pytest.mark.parametrize("protocol", ["iiif", "dzi"])
def test_openseadragon(open_page, pyramid, protocol):
    page = open_page(RECIPES["OpenSeadragon"].replace("links.iiif", f"links.{protocol}"))
    assert_comes_to_show(page, pyramid, 0, 0, SIDE)
    x, y = (place - WINDOW // 2 for place in DEEP_TIP)
    area = f"viewer.viewport.imageToViewportRectangle({x}, {y}, {WINDOW}, {WINDOW})"
    page.evaluate(f"void viewer.viewport.fitBounds({area}, true)")
    assert_comes_to_show(page, pyramid, x, y, WINDOW)
