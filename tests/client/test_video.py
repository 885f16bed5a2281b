import contextlib
import json
import sqlite3
from itertools import pairwise

import av
import numpy as np
import pytest
from PIL import Image

from tests.support.server import as_array, wait_until

SIZE = (322, 182)  # so that the planes of colour have odd sides
CENTER = {"re": "0", "im": "1"}
FIELDS = {"maxIterations": 300, "antialias": 2}
PLACE = "#re=0&im=1&span=0.0004&maxIterations=300&antialias=2"
ZOOM = ["video", PLACE, "--from-span", "0.01", "--size", "322x182", "--fps", "12", "--crf", "10"]
FRAMES = 57  # 25 times is 4.64 doublings


def frames_of(path):
    """The luma of each."""
    with av.open(path) as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.average_rate) == ("h264", "yuv420p", 12)
        frames = list(video.decode(stream))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(len(frames)) / 12)
    return [Image.fromarray(frame.to_ndarray()[: frame.height]) for frame in frames]


def luma(response):
    return 16 + as_array(response)[..., :3] @ [0.2126, 0.7152, 0.0722] * 219 / 255


def difference(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other)).mean()


def magnified(picture, factor):
    left, top = (side * (1 - 1 / factor) / 2 for side in SIZE)
    return picture.resize(SIZE, Image.BICUBIC, (left, top, SIZE[0] - left, SIZE[1] - top))


def test_a_video_zooms_steadily_through_true_pictures(tilebrot, relay, server):
    tilebrot.run(*ZOOM, "--url", relay.url, "-o", "a.mp4")
    frames = frames_of(tilebrot.folder / "a.mp4")
    assert (len(frames), frames[0].size, len(relay.requests)) == (FRAMES, SIZE, 7)

    step = 25 ** (1 / (FRAMES - 1))
    for number in (0, 13, 30, FRAMES - 1):
        before, exact, after = (
            luma(server.render(CENTER | {"span": 0.01 / step**near}, *SIZE[::-1], **FIELDS))
            for near in (number - 0.25, number, number + 0.25)
        )
        error = difference(frames[number], exact)
        assert error < min(2.5, difference(frames[number], before), difference(frames[number], after))

    surprises = []
    for frame, following in pairwise(frames):
        slower, steady, faster = (difference(magnified(frame, step**rate), following) for rate in (0.9, 1, 1.1))
        assert steady < min(slower, faster)
        surprises.append(steady)
    assert max(surprises) < 1.6 * np.median(surprises)


def test_colors_survive(tilebrot, server):
    tilebrot.run("video", "#re=9&im=9&span=2&palette=d04080", "--size", "16x16", "--url", server.url, "-o", "a.mp4")
    with av.open(tilebrot.folder / "a.mp4") as video:
        assert next(video.decode()).to_image().getpixel((8, 8)) == pytest.approx((0xD0, 0x40, 0x80), abs=4)


def test_a_killed_video_resumes_to_the_same_frames(tilebrot, relay):
    command = [*ZOOM, "--url", relay.url, "--jobs", "1"]
    tilebrot.run(*command, "-o", "whole.mp4")
    relay.fault = lambda number, body: (422, {}) if number >= 7 + 6 else None
    assert "the same command resumes" in tilebrot.run(*command, "-o", "a.mp4", fails=True)
    assert tilebrot.files == ["a.mp4.partial", "whole.mp4"]
    relay.hold_after(15)
    killed = tilebrot.start(*command, "-o", "a.mp4")
    wait_until(lambda: len(relay.requests) > 15)
    killed.kill()
    killed.wait()
    relay.released.set()
    tilebrot.run(*command, "-o", "a.mp4")
    assert len(relay.requests) < 16 + 6
    assert (tilebrot.folder / "a.mp4").read_bytes() == (tilebrot.folder / "whole.mp4").read_bytes()


def test_an_unfinished_video_of_version_1_is_finished(tilebrot, server):
    job = {
        "region": {"re": "9", "im": "9", "span": "0.25"},
        "descriptor": {"rows": 16, "columns": 16},
        "palette": "00f",
        "fps": 12,
        "crf": 21,
        "preset": "superfast",
        "from-span": "1",
        "speed": 1.0,
    }
    white_keyframe = bytes([235]) * 64 * 64 + bytes([128]) * 2 * 32 * 32
    with contextlib.closing(sqlite3.connect(tilebrot.folder / "a.mp4.partial")) as spool, spool:
        spool.executescript("""
            PRAGMA application_id = 1415737972; PRAGMA user_version = 1;
            CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
            CREATE TABLE parts (step INTEGER, part INTEGER, data BLOB NOT NULL, PRIMARY KEY (step, part));
            INSERT INTO parts VALUES (0, 0, x'');
        """)
        notes = {"job": json.dumps(job).encode(), "keyframe": white_keyframe}
        spool.executemany("INSERT INTO notes VALUES (?, ?)", notes.items())
    options = ["--from-span", "1", "--size", "16x16", "--fps", "12", "--preset", "superfast", "--crf", "21"]
    tilebrot.run("video", "#re=9&im=9&span=0.25&palette=00f", *options, "--url", server.url, "-o", "a.mp4")
    frames = frames_of(tilebrot.folder / "a.mp4")
    assert len(frames) == 12 and frames[0].getpixel((8, 8)) == pytest.approx(235, abs=2)


def test_a_zoom_may_pass_several_doublings_in_one_frame(tilebrot, server):
    tilebrot.run(*ZOOM, "--speed", "20", "--url", server.url, "-o", "a.mp4")
    assert len(frames_of(tilebrot.folder / "a.mp4")) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--size", "321x180"], "even sides"), (["--span", "5"], "nothing to zoom into")],
)
def test_a_mistake_is_explained(tilebrot, server, arguments, cause):
    assert cause in tilebrot.run(*ZOOM, *arguments, "--url", server.url, "-o", "a.mp4", fails=True)
    assert tilebrot.files == []
