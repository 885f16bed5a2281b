import contextlib
from collections import defaultdict
from itertools import pairwise

import av
import numpy as np
import pytest
from PIL import Image

from tests.support.server import as_array, wait_until
from tilebrot.renderer import Renderer
from tilebrot.sender import Sender
from tilebrot.videos.camera import Camera
from tilebrot.videos.clips import scaled_clips
from tilebrot.videos.keyframes import Geometry
from tilebrot.videos.scaling import Size
from tilebrot.videos.timeline import Motion, Timeline
from tilebrot.videos.video import keeps_up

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
    assert (len(frames), frames[0].size) == (FRAMES, SIZE)
    rendered = sum(body["window"]["rows"] * body["window"]["columns"] for body in relay.requests)
    assert rendered < FRAMES * np.prod(SIZE) / 5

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
        codec = video.streams.video[0].codec_context
        assert (codec.color_primaries, codec.color_trc, codec.colorspace) == (1, 13, 1)  # sRGB, by BT.709's matrix
        assert next(video.decode()).to_image().getpixel((8, 8)) == pytest.approx((0xD0, 0x40, 0x80), abs=4)


def spans_and_limits(relay):
    """Of each request for pixels."""
    raw = (body for body in relay.requests if body.get("format") == "raw")
    return sorted((float(body["region"]["span"]), body["maxIterations"]) for body in raw)


def test_a_stored_limit_is_for_the_last_view_and_a_given_one_for_all(tilebrot, relay):
    zoom = ["video", "#re=0&im=1&span=1&maxIterations=67108864", "--size", "32x32", "--url", relay.url]
    tilebrot.run(*zoom, "-o", "a.mp4")
    (_, last), *others = spans_and_limits(relay)
    assert last == 67108864 and max(limit for _, limit in others) < 10**6
    relay.requests.clear()
    tilebrot.run(*zoom, "--max-iterations", "77", "-o", "b.mp4")
    assert {limit for _, limit in spans_and_limits(relay)} == {77}


@pytest.mark.parametrize(
    "region",
    [
        CENTER | {"span": "0.004", "mirror": True, "stretch": 1.5, "stretchAngle": 20},
        {"cx1": "-0.002", "cx2": "0.002", "cy1": "0.998", "cy2": "1.002"},
    ],
)
def test_both_ways_spin_alike_and_end_on_the_place(tilebrot, server, region):
    place = server.render(region, 72, 96, **FIELDS)
    (tilebrot.folder / "place.png").write_bytes(place.content)
    options = ["--from-span", "0.01", "--size", "96x72", "--fps", "12", "--crf", "5", "--url", server.url]
    motion = ["--duration", "1.5", "--hold", "0.25", "--ease", "0.25", "--spin", "70"]
    for method in ("scaled", "rendered"):
        tilebrot.run("video", "place.png", *options, *motion, "--frames", method, "-o", f"{method}.mp4")
    scaled, rendered = (frames_of(tilebrot.folder / f"{method}.mp4") for method in ("scaled", "rendered"))
    assert len(scaled) == len(rendered) == 18
    assert max(difference(frame, luma(place)) for frame in scaled[-4:] + rendered[-4:]) < 1
    assert max(map(difference, scaled, rendered)) < min(3, difference(rendered[6], rendered[7]) / 2)


def test_spin_turns_the_axes_anticlockwise(tilebrot, server):
    tilebrot.run(*ZOOM, "--duration", "0.25", "--spin", "180", "--url", server.url, "-o", "a.mp4")
    first = luma(server.render(CENTER | {"span": "0.01", "rotation": -30}, *SIZE[::-1], **FIELDS))
    assert difference(frames_of(tilebrot.folder / "a.mp4")[0], first) < 1


def test_an_eased_zoom_gathers_speed_smoothly_and_then_keeps_to_it():
    timeline = Timeline(10, Motion(speed=2, ease=1, hold=0.5, spin=9), 20)
    depths, angles = np.array([timeline.pose(frame) for frame in range(timeline.frames)]).T
    speeds = 20 * np.diff(depths)
    assert (timeline.frames, depths[0], depths[-1]) == (10 + 120 + 1, 0, 10)
    assert not speeds[:10].any() and speeds[30:110] == pytest.approx(2) and speeds[10:] == pytest.approx(speeds[:9:-1])
    assert speeds[10] < 0.01 and np.abs(np.diff(speeds)).max() < 0.16
    assert 20 * np.diff(angles)[30:110] == pytest.approx(-9)


class NoisyCamera:
    """Detail finer than a pixel is noise, and is equally sharp at every depth."""

    def keyframe(self, number, geometry):
        dice = np.random.default_rng(number)
        return [dice.integers(60, 200, geometry.size.plane(index), np.uint8) for index in range(3)]


def test_the_rim_does_not_pulse():
    size = Size(180, 320)
    clips = scaled_clips(NoisyCamera(), Timeline(2, Motion(), 30), 0, 61, Geometry(size, 0), None, 1)
    frames = np.array([frame.to_ndarray()[: size.rows] for frame in next(clips).frames], float)[:-5]
    sharpness = np.abs(np.diff(frames[:, : size.rows // 8])).mean(axis=(1, 2))
    assert np.abs(np.diff(np.log(sharpness))).max() < 0.07 and sharpness.max() < 1.12 * sharpness.min()


def test_fitted_colors_suit_every_frame_and_stay_with_their_points(tilebrot, relay, server):
    zoom = ["--re", "-0.7436438870", "--im", "0.1318259042", "--span", "1e-5", "--size", "64x48", "--fps", "12"]
    colors = ["--palette", "000000,ffffff", "--color-period", "fit", "--max-iterations", "2000"]
    tilebrot.run("video", *zoom, *colors, "--speed", "8", "--url", relay.url, "-o", "a.mp4")
    assert min(np.std(frame) for frame in frames_of(tilebrot.folder / "a.mp4")) > 25

    rims = (body for body in relay.requests if body.get("format") == "raw")
    curves = {body["colorCurve"]: body["colorOffset"] for body in rims}
    cycles = defaultdict(set)
    for curve, offset in curves.items():
        for index, value in enumerate(curve.split(",")):
            cycles[value].add((index / 64 + offset) % 1)
    assert len(curves) > 5 and len(cycles) < 20 * len(curves) and {len(each) for each in cycles.values()} == {1}


def test_a_killed_video_resumes_to_the_same_frames(tilebrot, relay):
    command = [*ZOOM, "--url", relay.url, "--jobs", "1"]
    tilebrot.run(*command, "-o", "whole.mp4")
    whole = len(relay.requests)
    relay.fault = lambda number, body: (422, {}) if number >= 2 * whole - 4 else None
    assert "the same command resumes" in tilebrot.run(*command, "-o", "a.mp4", fails=True)
    assert tilebrot.files == ["a.mp4.partial", "whole.mp4"]
    relay.hold_after(held := len(relay.requests) + 2)
    killed = tilebrot.start(*command, "-o", "a.mp4")
    wait_until(lambda: len(relay.requests) > held)
    killed.kill()
    killed.wait()
    relay.released.set()
    tilebrot.run(*command, "-o", "a.mp4")
    assert len(relay.requests) - held < 0.8 * whole
    assert (tilebrot.folder / "a.mp4").read_bytes() == (tilebrot.folder / "whole.mp4").read_bytes()


@pytest.mark.parametrize("method", ["auto", "scaled"])
def test_a_zoom_may_pass_several_doublings_in_one_frame(tilebrot, server, method):
    tilebrot.run(*ZOOM, "--speed", "20", "--frames", method, "--url", server.url, "-o", "a.mp4")
    assert len(frames_of(tilebrot.folder / "a.mp4")) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--size", "321x180"], "even sides"),
        (["--span", "5"], "nothing to zoom into"),
        (["--duration", "2", "--hold", "2"], "longer than --hold"),
    ],
)
def test_a_mistake_is_explained(tilebrot, server, arguments, cause):
    assert cause in tilebrot.run(*ZOOM, *arguments, "--url", server.url, "-o", "a.mp4", fails=True)
    assert tilebrot.files == []


def test_a_trial_finds_whether_frames_come_as_fast_as_they_are_wanted(server):
    request = {"region": CENTER | {"span": "1"}, "descriptor": {"rows": 16, "columns": 16}}
    with contextlib.closing(Sender(server.url)) as sender:
        camera = Camera(Renderer(sender), request, {}, None)
        assert keeps_up(camera, seconds_a_frame=60) and not keeps_up(camera, seconds_a_frame=0)
