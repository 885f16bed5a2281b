"""A zoom into a scene, made from its deep end outwards, one clip at a step."""

import math
import time
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from tilebrot.choices import COLOR_FIELDS, open_fields
from tilebrot.errors import Error
from tilebrot.parts import Request, without
from tilebrot.renderer import Renderer
from tilebrot.spool import Spool
from tilebrot.steps import ahead, progress
from tilebrot.videos.camera import Camera
from tilebrot.videos.clips import Clip, rendered_clips, scaled_clips
from tilebrot.videos.colors import ZoomColors, survey
from tilebrot.videos.keyframes import Geometry
from tilebrot.videos.mp4 import SECONDS_A_PIXEL, Encoding, encode_clip, join_clips
from tilebrot.videos.regions import height_of
from tilebrot.videos.scaling import Size, pack_planes, unpack_planes
from tilebrot.videos.timeline import Motion, Pose, Timeline

Method = Literal["auto", "rendered", "scaled"]

LONGEST_SIDE = 8192

_LN_2 = Decimal(2).ln()
_WORKING_PIXELS = 2**25  # of the frames that are encoded at once
_LONGEST_CLIP, _SHORTEST_CLIP = 40, 15  # frames. Each clip begins with a whole picture, which takes room
_FRAMES_A_DOUBLING = 1.2  # that keyframes cost to render
_TRIAL_FRAMES = 16


class Zoom(NamedTuple):
    first_span: str
    motion: Motion = Motion()
    method: Method = "auto"
    one_limit: bool = False  # whether the request's iteration limit is for all views, and not for the last alone


class Video:
    def __init__(self, renderer: Renderer, request: Request, result: Path, zoom: Zoom, encoding: Encoding) -> None:
        """The request is for the last frame."""
        self._size = Size(request["descriptor"]["rows"], request["descriptor"]["columns"])
        if result.suffix.lower() != ".mp4":
            raise Error(f"the name {result} must end in .mp4")
        if any(side % 2 or not 16 <= side <= LONGEST_SIDE for side in self._size):
            raise Error(f"--size: H.264 takes even sides from 16 to {LONGEST_SIDE}, such as 1920x1080")
        self._renderer, self._result, self._zoom, self._encoding = renderer, result, zoom, encoding
        self._picture = renderer.check(without(request, "border", "window", "dpi"))
        doublings = float((Decimal(zoom.first_span) / height_of(self._picture.request["region"])).ln() / _LN_2)
        if doublings <= 0:
            raise Error("there is nothing to zoom into: --span, where the video ends, must be less than --from-span")
        self._timeline = Timeline(doublings, zoom.motion, encoding.fps)

    def make(self, spool: Spool, cores: int, quiet: bool) -> None:
        motion = {name: value for name, value in self._zoom.motion._asdict().items() if value}
        job = without(self._picture.request, "device") | self._encoding._asdict() | motion
        spool.begin(job | {"from-span": self._zoom.first_span})
        if spool.note("method") is None:  # the clips of version 0.1 were cut and tagged in another way
            spool.forget_from(0)
        first, frames = int(spool.note("frames") or 0), self._timeline.frames
        at_once = min(cores, max(1, _WORKING_PIXELS // math.prod(self._size)))
        clips = self._clips(self._camera(spool, quiet), spool, first, at_once, cores)
        with progress(self._result.name, "frame", frames, first, quiet) as bar:
            for clip, encoded in ahead(partial(self._encode, threads=math.ceil(cores / at_once)), clips, at_once):
                spool.add_step([encoded], keyframe=pack_planes(clip.keyframe), frames=b"%d" % clip.numbers.stop)
                bar.update(len(clip.numbers))
        spool.publish(lambda path: join_clips(path, spool.parts(last_step_first=True), self._encoding.fps))

    def _clips(self, camera: Camera, spool: Spool, first: int, at_once: int, cores: int) -> Iterator[Clip]:
        timeline = self._timeline
        # As many clips as keep every encoder busy to the end.
        rounds = math.ceil(timeline.frames / (at_once * _LONGEST_CLIP))
        length = max(math.ceil(timeline.frames / (at_once * rounds)), _SHORTEST_CLIP)
        if spool.settle("method", lambda: self._method(camera, cores)) == "rendered":
            return rendered_clips(camera, timeline, first, length)
        geometry = Geometry(self._size, timeline.turn)
        kept = unpack_planes(note, geometry.size) if first and (note := spool.note("keyframe")) else None
        threads = min(self._renderer.sender.jobs, max(1, _WORKING_PIXELS // math.prod(geometry.size)))
        return scaled_clips(camera, timeline, first, length, geometry, kept, threads)

    def _camera(self, spool: Spool, quiet: bool) -> Camera:
        request, colors = dict(self._picture.request), None
        limit = {} if self._zoom.one_limit else {"maxIterations": "auto"}
        if self._picture.channels == 4:  # H.264 has no transparency
            for name in {"insideValue", "undecidedValue"} & request.keys():
                request[name] = request[name].lstrip("#")[:6].zfill(6)
        if period := spool.note("period"):  # what fit came to in version 0.1
            request["colorPeriod"] = float(period)
        if open_fields(request).keys() & COLOR_FIELDS:
            request = without(request, *COLOR_FIELDS)
            if views := spool.settle("views", partial(survey, self._renderer, request, self._timeline, limit, quiet)):
                colors = ZoomColors.of(views, self._renderer, self._picture.portable)
        return Camera(self._renderer, request, limit, colors)

    def _method(self, camera: Camera, cores: int) -> Method:
        """Frames are rendered if they are fewer than keyframes, or if a GPU gives them as fast as they are encoded."""
        if self._zoom.method != "auto":
            return self._zoom.method
        if self._timeline.frames <= _FRAMES_A_DOUBLING * self._timeline.doublings:
            return "rendered"
        devices = self._renderer.sender.json("/v1/devices")
        chosen = self._picture.request.get("device") or devices["best"]
        if any(device["key"] == chosen and device["type"] == "cpu" for device in devices["devices"]):
            return "scaled"
        return "rendered" if keeps_up(camera, SECONDS_A_PIXEL * math.prod(self._size) / cores) else "scaled"

    def _encode(self, clip: Clip, threads: int) -> tuple[Clip, bytes]:
        return clip, encode_clip(clip.frames, self._size, self._encoding, threads)


def keeps_up(camera: Camera, seconds_a_frame: float) -> bool:
    """A trial on the last frame, which is most often the slowest."""
    last = Pose(0, 0)
    camera.frame(last)  # makes the orbit and the kernels
    for count in 1, _TRIAL_FRAMES:  # one alone must not take as long as all may
        started = time.perf_counter()
        for _ in ahead(camera.frame, [last] * count, count):
            if time.perf_counter() - started > _TRIAL_FRAMES * seconds_a_frame:
                return False
    return True
