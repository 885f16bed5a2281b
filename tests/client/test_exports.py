"""Deep Zoom and PMTiles, read back as their own clients read them."""

import functools
import http.server
import io
import math
import threading
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pmtiles.reader import MemorySource, Reader, all_tiles

from tests.support.server import as_array
from tests.viewer.conftest import browser, new_viewer  # noqa: F401 (fixtures)

ROWS, COLUMNS = 1030, 2305
REGION = {"re": "-0.75", "im": "0.2", "span": "0.8"}
PLACE = ["#re=-0.75&im=0.2&span=0.8&maxIterations=60", "--size", f"{COLUMNS}x{ROWS}"]


@pytest.fixture(scope="module")
def whole(server):
    return as_array(server.render(REGION, ROWS, COLUMNS, maxIterations=60))[..., :3]


def assert_is_the_picture_halved(level, whole, halvings):
    side = 2**halvings
    assert level.shape[:2] == (math.ceil(ROWS / side), math.ceil(COLUMNS / side))
    rows, columns = ROWS // side, COLUMNS // side
    means = whole[: rows * side, : columns * side].reshape(rows, side, columns, side, 3).mean((1, 3))
    assert (abs(level[:rows, :columns] - means) <= halvings / 2).all()  # each halving rounds


def stop_and_resume(tilebrot, relay, name):
    command = ["render", *PLACE, "--url", relay.url, "--jobs", "1", "-o", name]
    relay.fault = lambda number, body: (422, {}) if number > 3 else None
    assert "the same command resumes" in tilebrot.run(*command, fails=True)
    assert tilebrot.files == [f"{name}.partial"]
    relay.fault, before = lambda number, body: None, len(relay.requests)
    tilebrot.run(*command)
    assert len(relay.requests) - before == 1 + 3  # the check, and half of the blocks


def test_deep_zoom_has_every_level(tilebrot, relay, whole):
    stop_and_resume(tilebrot, relay, "a.dzi")
    assert tilebrot.files == ["a.dzi", "a.html", "a_files"]
    image = ElementTree.parse("a.dzi").getroot()
    assert image.attrib == {"Format": "png", "Overlap": "0", "TileSize": "256"}
    assert image[0].attrib == {"Width": str(COLUMNS), "Height": str(ROWS)}
    for halvings in range(13):
        folder = Path(f"a_files/{12 - halvings}")
        across, down = (range(math.ceil(side / 2**halvings / 256)) for side in (COLUMNS, ROWS))
        level = np.vstack([np.hstack([Image.open(folder / f"{x}_{y}.png") for x in across]) for y in down])
        assert_is_the_picture_halved(level, whole, halvings)
        assert len(list(folder.iterdir())) == len(across) * len(down)


def test_pmtiles_has_square_tiles_at_every_zoom(tilebrot, relay, whole):
    stop_and_resume(tilebrot, relay, "a.pmtiles")
    source = MemorySource(Path("a.pmtiles").read_bytes())
    header = Reader(source).header()
    assert (header["min_zoom"], header["max_zoom"], header["clustered"]) == (0, 4, True)
    assert header["max_lon_e7"] / 1e7 == pytest.approx(360 * COLUMNS / 4096 - 180)
    maps = [np.zeros((256 << zoom, 256 << zoom, 4), np.uint8) for zoom in range(5)]
    for (zoom, x, y), tile in all_tiles(source):
        maps[zoom][256 * y :, 256 * x :][:256, :256] = Image.open(io.BytesIO(tile)).convert("RGBA")
    for halvings, level in enumerate(reversed(maps)):
        shown = level[..., 3] == 255
        assert_is_the_picture_halved(level[: shown[:, 0].sum(), : shown[0].sum(), :3], whole, halvings)


@pytest.mark.parametrize("mine", ["a.dzi", "a.html", "a_files/notes.txt"])
def test_an_export_replaces_nothing_unasked(tilebrot, server, mine):
    Path(mine).parent.mkdir(exist_ok=True)
    Path(mine).write_text("mine")
    command, before = ["render", "--size", "1x1", "--url", server.url, "-o", "a.dzi"], tilebrot.files
    assert "exists already" in tilebrot.run(*command, fails=True)
    assert (tilebrot.files, Path(mine).read_text()) == (before, "mine")
    tilebrot.run(*command, "--overwrite")
    assert sorted(map(str, Path().rglob("*.*"))) == ["a.dzi", "a.html", "a_files/0/0_0.png"]


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_the_page_shows_the_picture_from_a_file_server_alone(tilebrot, server, whole, new_viewer):  # noqa: F811
    name = "<b> \"é' #1 {x}"
    tilebrot.run("render", *PLACE, "--url", server.url, "-o", f"{name}.dzi")
    Path(f"{name}.html").rename("index.html")
    viewer = new_viewer(width=COLUMNS // 8, height=200)
    page = viewer.page

    def shows(expected, top=0):
        seen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))[top : top + len(expected)]
        return np.abs(seen - expected.astype(float)).mean() < 4

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietFiles, directory=".")) as files:
        threading.Thread(target=files.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(site := f"http://127.0.0.1:{files.server_port}/")
        viewer.until(lambda: shows(np.asarray(Image.fromarray(whole).resize((288, 128), Image.BOX)), top=36))
        for _ in range(3):
            page.keyboard.press("+")
        page.mouse.move(200, 150)
        page.mouse.down()
        page.mouse.move(100, 100)
        page.mouse.up()
        viewer.until(lambda: shows(whole[ROWS // 2 - 100 + 50 :, COLUMNS // 2 - 144 + 100 :][:200, :288]))
        files.shutdown()
    assert page.title() == name
    assert all(request.url.startswith(site) for request in viewer.requests)
