"""What users stored with the first release still opens, and shows what it showed."""

import gzip
import json
import shlex
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from tests.support.server import as_array

STORED = Path(__file__).parent / "v1"
COMMANDS = json.loads((STORED / "commands.json").read_text())


def pixels_of(path):
    return np.asarray(Image.open(path).convert("RGBA"))


def assert_alike(pixels, expected):
    """Another driver may round a few chaotic pixels differently."""
    assert pixels.shape == expected.shape
    assert np.mean(np.abs(pixels.astype(int) - expected).max(axis=2) > 2) < 0.01


def tilebrot(server, *arguments):
    subprocess.run([sys.executable, "-m", "tilebrot", *map(str, arguments), "--url", server.url, "-q"], check=True)


@pytest.mark.parametrize("name", ["picture.png", "picture-default-colors.png", "link.png"])
def test_a_picture_draws_itself_again(server, name):
    [location] = server.client.post("/v1/locations", content=(STORED / name).read_bytes()).json()["locations"]
    assert_alike(as_array(server.client.post("/v1/render", json=location["request"])), pixels_of(STORED / name))


def test_a_pyramid_shows_the_same_image(server):
    id = (STORED / "pyramid-id.txt").read_text().strip()
    image = server.client.get(f"/v1/pyramids/iiif/{id}/full/48,/0/default.png")
    assert_alike(as_array(image), pixels_of(STORED / "pyramid.png"))


def test_a_link_gives_the_same_poster(server, tmp_path):
    link = (STORED / "link.txt").read_text().strip()
    tilebrot(server, "render", link, "--size", "64x48", "-o", tmp_path / "link.png")
    assert_alike(pixels_of(tmp_path / "link.png"), pixels_of(STORED / "link.png"))


def finish_and_repeat(server, folder, name):
    """The stored job once it is finished, and the same command's result from the start."""
    resumed, fresh = folder / name, folder / f"fresh-{name}"
    (folder / f"{name}.partial").write_bytes(gzip.decompress((STORED / f"{name}.partial.gz").read_bytes()))
    for output in resumed, fresh:
        tilebrot(server, *shlex.split(COMMANDS[name]), "-o", output)
    assert sorted(folder.iterdir()) == [fresh, resumed]
    return resumed, fresh


@pytest.mark.parametrize("name", ["poster.png", "poster.tif"])
def test_an_unfinished_poster_finishes(server, tmp_path, name):
    resumed, fresh = finish_and_repeat(server, tmp_path, name)
    assert_alike(pixels_of(resumed), pixels_of(fresh))


def frames_of(path):
    with av.open(str(path)) as video:
        return np.array([frame.to_ndarray(format="gray") for frame in video.decode(video=0)], float)


def test_an_unfinished_video_finishes(server, tmp_path):
    resumed, fresh = map(frames_of, finish_and_repeat(server, tmp_path, "zoom.mp4"))
    assert resumed.shape == fresh.shape == (23, 48, 64)  # 4.3 doublings at 2 a second, and the first frame
    fitted = server.render({"re": 0, "im": 1, "span": 0.2}, 48, 64, colorPeriod="fit")  # its colours are kept
    assert np.abs(resumed[-1] - as_array(fitted)[..., :3] @ [0.2126, 0.7152, 0.0722]).mean() < 4
