import contextlib
import io
import json
import signal
import sqlite3
import zlib

import numpy as np
import psutil
import pytest
import tifffile
from PIL import Image, ImageCms

from tests.support.samples import SAMPLES, png_with
from tests.support.server import as_array, wait_until
from tilebrot_service.locations import read_locations

REGION = {"re": "-0.75", "im": "0.125", "span": "1.17"}
PLACE = ["--re", "-7.5e-1", "--im", "0,125", "--span", REGION["span"], "--size", "600x300"]


def read(path):
    return tifffile.imread(path) if path.suffix == ".tif" else np.asarray(Image.open(path))


def assert_same(poster, response):
    assert np.array_equal(poster, as_array(response)[..., : poster.shape[2]])


@pytest.mark.parametrize(("name", "inside"), [("a.png", "000000"), ("a.tif", "000000"), ("a.tif", "00000000")])
def test_a_poster_equals_one_render(tilebrot, server, name, inside):
    options = ["--color-period", "fit", "--inside-value", inside, "--url", server.url]
    assert "left" in tilebrot.run("render", *PLACE, *options, "-o", name)
    assert tilebrot.files == [name]
    assert_same(read(tilebrot.folder / name), server.render(REGION, 300, 600, colorPeriod="fit", insideValue=inside))
    if name.endswith(".tif"):
        with tifffile.TiffFile(tilebrot.folder / name) as tiff:
            assert not tiff.is_bigtiff and tiff.pages[0].is_tiled
        assert np.array_equal(np.asarray(Image.open(tilebrot.folder / name)), read(tilebrot.folder / name))


def test_a_poster_carries_the_request_that_the_service_would_write(tilebrot, server):
    tilebrot.run("render", *PLACE, "--color-period", " FIT", "--shading", "Edges", "--url", server.url, "-o", "a.png")
    rendered = server.render(REGION, 300, 600, colorPeriod="fit", shading="edges").content
    ours, theirs = (json.loads(Image.open(file).info["Tilebrot"]) for file in ("a.png", io.BytesIO(rendered)))
    assert ours == theirs


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_poster_is_tagged_for_print(tilebrot, server, name):
    tilebrot.run("render", "--size", "8x8", "--dpi", "300", "--url", server.url, "-o", name)
    with Image.open(name) as poster:
        assert tuple(map(float, poster.info["dpi"])) == pytest.approx((300, 300), abs=0.1)
        if name == "a.png":
            assert "srgb" in poster.info
        else:
            assert "sRGB" in ImageCms.getProfileDescription(io.BytesIO(poster.info["icc_profile"]))
            document = json.loads(poster.tag_v2[270])
            assert (document["version"], document["request"]["descriptor"]) == (1, {"rows": 8, "columns": 8})


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_pieces_that_miss_the_deadline_are_put_together(tilebrot, relay, server, name):
    relay.fault = lambda number, body: (504, {}) if body["window"]["columns"] > 200 else None
    tilebrot.run("render", *PLACE[:-1], "260x20", "--url", relay.url, "-o", name)
    assert_same(read(tilebrot.folder / name), server.render(REGION, 20, 260))


def test_an_exr_is_the_services_own(tilebrot, server):
    link = "#re=-0.75&im=0.125&span=1.17&antialias=2&insideValue=ff0000"
    tilebrot.run("render", link, "--size", "60x30", "--url", server.url, "-o", "a.exr")
    assert (tilebrot.folder / "a.exr").read_bytes() == server.render(REGION, 30, 60, format="exr").content


def test_a_poster_wider_than_any_render_carries_its_location(tilebrot, server):
    link = "http://localhost/#re=-0.75&im=0.1&span=1e-3&palette=moss&rotation=10"
    tilebrot.run("render", link, "--size", "20,000 x 8", "--url", server.url, "-o", "wide.png")
    assert read(tilebrot.folder / "wide.png").shape == (8, 20_000, 3)
    (location,) = read_locations((tilebrot.folder / "wide.png").read_bytes())
    assert location.request["region"] == {"re": "-0.75", "im": "0.1", "span": "0.001", "rotation": 10}
    assert location.request["palette"] == "moss" and location.request["maxIterations"] > 0


def test_a_location_file_and_a_palette_file_through_its_own_service(tilebrot, server):
    options = ["--entry", "elephant WALK", "--palette", SAMPLES / "day.gpl", "--size", "80x60", "-q"]
    poster = tilebrot.start("render", SAMPLES / "tour.par", *options, "-o", "a.png")
    assert (poster.communicate()[1], poster.returncode) == ("", 0)
    region = {"re": "0.29", "im": "-0.005", "span": "0.03"}
    expected = server.render(region, 60, 80, maxIterations=700, palette="000040,ff8000,141e28")
    assert_same(read(tilebrot.folder / "a.png"), expected)


def test_a_border_that_extends_the_fractal_stays_in_the_picture(tilebrot, server):
    picture = server.render({"cx1": -2, "cy1": -1, "cx2": 1, "cy2": 1}, 50, 70, border={"top": 10, "left": 4})
    (tilebrot.folder / "saved.png").write_bytes(picture.content)
    tilebrot.run("render", "saved.png", "--url", server.url, "-o", "a.png")
    assert_same(read(tilebrot.folder / "a.png"), picture)


@pytest.mark.parametrize(
    ("name", "stop"), [("a.png", signal.SIGKILL), ("a.tif", signal.SIGTERM), ("a.npy", signal.SIGKILL)]
)
def test_a_stopped_poster_resumes_to_the_same_bytes(tilebrot, relay, name, stop):
    command = ["render", *PLACE, "--url", relay.url, "--jobs", "1"]
    tilebrot.run(*command, "-o", f"whole-{name}")
    needed = len(relay.requests)
    relay.hold_after(needed + needed // 2 + 2)
    stopped = tilebrot.start(*command, "-o", name)
    wait_until(lambda: len(relay.requests) > needed + needed // 2 + 2)
    assert "another command is making" in tilebrot.run(*command, "-o", name, fails=True)
    stopped.send_signal(stop)
    stopped.wait()
    assert name not in tilebrot.files
    relay.released.set()
    assert "another palette" in tilebrot.run(*command, "--palette", "moss", "-o", name, fails=True)

    before = len(relay.requests)
    assert "resumed" in tilebrot.run(*command, "-o", name)
    assert len(relay.requests) - before <= needed // 2 + 3
    assert tilebrot.files == [name, f"whole-{name}"]
    assert (tilebrot.folder / name).read_bytes() == (tilebrot.folder / f"whole-{name}").read_bytes()


def test_what_a_power_cut_lost_is_rendered_again(tilebrot, relay, server):
    command = ["render", *PLACE, "--url", relay.url, "--jobs", "1", "-o", "a.png"]
    relay.fault = lambda number, body: (422, {}) if number > 12 else None
    tilebrot.run(*command, fails=True)
    with (tilebrot.folder / "a.png.partial-draft").open("r+b") as draft:
        draft.seek(-1000, io.SEEK_END)
        draft.write(bytes(5000))
    relay.fault = lambda number, body: None
    assert "resumed" in tilebrot.run(*command)
    assert_same(read(tilebrot.folder / "a.png"), server.render(REGION, 300, 600))


def test_numbers_equal_one_render(tilebrot, server):
    options = ["--value", "smooth", "--data-type", "float32", "--undecided-value", "-inf", "--url", server.url]
    tilebrot.run("render", *PLACE, *options, "-o", "a.npy")
    expected = server.array(REGION, 300, 600, value="smooth", undecidedValue="-inf", descriptor={"dataType": "float32"})
    assert np.array_equal(np.load("a.npy"), expected) and np.load("a.npy").dtype == np.float32


def test_a_vast_tiff_has_larger_tiles(tilebrot, server, monkeypatch):
    monkeypatch.setattr("tilebrot.posters.pictures._MOST_PIXELS_IN_SMALL_TILES", 1000)
    tilebrot.run("render", *PLACE[:-1], "600x520", "--inside-value", "00000000", "--url", server.url, "-o", "a.tif")
    assert_same(read(tilebrot.folder / "a.tif"), server.render(REGION, 520, 600, insideValue="00000000"))
    with tifffile.TiffFile("a.tif") as tiff:
        assert tiff.pages[0].tile == (512, 512)


def test_a_tiff_is_big_only_if_it_must_be(tilebrot, server, monkeypatch):
    command = ["render", *PLACE, "--url", server.url]
    tilebrot.run(*command, "-o", "small.tif")
    monkeypatch.setattr("tilebrot.tiff.MOST_CLASSIC_BYTES", (tilebrot.folder / "small.tif").stat().st_size - 1)
    tilebrot.run(*command, "-o", "big.tif")
    with tifffile.TiffFile("big.tif") as tiff:
        assert tiff.is_bigtiff and np.array_equal(tiff.asarray(), read(tilebrot.folder / "small.tif"))


def test_a_file_is_overwritten_only_by_a_whole_one(tilebrot, relay):
    (tilebrot.folder / "a.png").write_text("mine")
    command = ["render", *PLACE, "--url", relay.url, "-o", "a.png", "--overwrite"]
    relay.fault = lambda number, body: (422, {}) if number > 5 else None
    tilebrot.run(*command, fails=True)
    assert (tilebrot.folder / "a.png").read_text() == "mine"
    relay.fault = lambda number, body: None
    tilebrot.run(*command)
    assert tilebrot.files == ["a.png"] and read(tilebrot.folder / "a.png").shape == (300, 600, 3)


def test_an_unfinished_poster_of_version_1_is_finished(tilebrot, server):
    job = {"region": {"re": "9", "im": "9", "span": "1"}, "descriptor": {"rows": 2, "columns": 1}, "palette": "00f"}
    red_row = b"\x01\xff\x00\x00"
    idat = b"IDAT\x00\x04\x00\xfb\xff" + red_row  # one stored block of deflate
    chunk = (len(idat) - 4).to_bytes(4) + idat + zlib.crc32(idat).to_bytes(4)
    with contextlib.closing(sqlite3.connect(tilebrot.folder / "a.png.partial")) as spool, spool:
        spool.executescript("""
            PRAGMA application_id = 1415737972; PRAGMA user_version = 1;
            CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
            CREATE TABLE parts (step INTEGER, part INTEGER, data BLOB NOT NULL, PRIMARY KEY (step, part));
        """)
        notes = {"job": job, "pinned": {"maxIterations": 77}, "piece": [1, 1]}
        spool.executemany("INSERT INTO notes VALUES (?, ?)", [(k, json.dumps(v).encode()) for k, v in notes.items()])
        strip = zlib.adler32(red_row).to_bytes(4) + (4).to_bytes(8) + chunk
        spool.execute("INSERT INTO parts VALUES (0, 0, ?)", [strip])
    tilebrot.run("render", "#re=9&im=9&span=1&palette=00f", "--size", "1x2", "--url", server.url, "-o", "a.png")
    assert read(tilebrot.folder / "a.png").tolist() == [[[255, 0, 0]], [[0, 0, 255]]]
    assert next(read_locations((tilebrot.folder / "a.png").read_bytes())).request["maxIterations"] == 77


def test_a_file_that_appears_meanwhile_is_not_overwritten(tilebrot, relay):
    relay.hold_after(2)
    poster = tilebrot.start("render", *PLACE, "--url", relay.url, "-o", "a.png")
    wait_until(lambda: len(relay.requests) > 2)
    (tilebrot.folder / "a.png").write_text("mine")
    relay.released.set()
    assert "exists already" in poster.communicate()[1]
    assert (tilebrot.folder / "a.png").read_text() == "mine"
    assert tilebrot.files == ["a.png", "a.png.partial", "a.png.partial-draft"]


def test_its_own_service_ends_when_the_command_is_killed(tilebrot):
    poster = tilebrot.start("render", "--size", "100000x100000", "-o", "a.png")
    assert "a.png" in poster.stderr.read(10)  # the progress bar has begun
    family = psutil.Process(poster.pid).children(recursive=True)
    assert len(family) >= 2
    poster.kill()

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, family)))


def test_a_key_is_sent(tilebrot, start_server, monkeypatch):
    command = ["render", "--size", "8x8", "--url", start_server(api_keys="sesame").url, "-o", "a.png"]
    assert "--key" in tilebrot.run(*command, fails=True)
    assert tilebrot.files == []
    monkeypatch.setenv("TILEBROT_BEARER", "sesame")
    tilebrot.run(*command)
    assert tilebrot.files == ["a.png"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "mine.png"], "exists already"),
        (["-o", "notes.png"], "not a database"),
        (["-o", "a.gif"], "must end in .png"),
        (["-o", "a.png", "--max-iterations", "10,000"], "--max-iterations: the comma"),
        (["-o", "a.png", SAMPLES / "tour.par"], "give --entry one of 'Elephant walk', 'Rabbit'"),
        (["-o", "a.png", "mine.png"], "mine.png: Im is missing"),
    ],
)
def test_a_mistake_is_explained_and_touches_nothing(tilebrot, server, arguments, cause):
    before = {"mine.png": png_with("Comment", "Re: 0\nFractalType: 1"), "notes.png.partial": b"My notes" * 100}
    for name, content in before.items():
        (tilebrot.folder / name).write_bytes(content)
    assert cause in tilebrot.run("render", *arguments, "--url", server.url, fails=True)
    assert {path.name: path.read_bytes() for path in tilebrot.folder.iterdir()} == before
