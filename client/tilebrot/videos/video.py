"""A zoom into a scene, made from its deep end outwards, one doubling at a step."""

import math
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from tilebrot.choices import open_fields, with_choices
from tilebrot.errors import Error
from tilebrot.parts import Request, Window, without
from tilebrot.renderer import Renderer
from tilebrot.spool import Spool
from tilebrot.steps import ahead, progress
from tilebrot.videos.mp4 import Encoding, encode_clip, join_clips
from tilebrot.videos.regions import height_of, widened
from tilebrot.videos.zoom import (
    Planes,
    Size,
    halved,
    keyframe_size,
    make_frame,
    make_stage,
    pack_planes,
    to_planes,
    unpack_planes,
)

LONGEST_SIDE = 8192

_LN_2 = Decimal(2).ln()
_PROBE_PIXELS = 2**14
_WORKING_PIXELS = 2**24  # of the frames that are encoded at once, and twice this of the keyframes on their way


class Video:
    def __init__(
        self, renderer: Renderer, request: Request, result: Path, first_span: str, speed: float, encoding: Encoding
    ) -> None:
        """The request is for the last frame. `speed` is in doublings a second."""
        self._size = Size(request["descriptor"]["rows"], request["descriptor"]["columns"])
        if result.suffix.lower() != ".mp4":
            raise Error(f"the name {result} must end in .mp4")
        if any(side % 2 or not 16 <= side <= LONGEST_SIDE for side in self._size):
            raise Error(f"--size: H.264 takes even sides from 16 to {LONGEST_SIDE}, such as 1920x1080")
        self._renderer = renderer
        self._picture = renderer.check(without(request, "border", "window"))
        self._result = result
        self._encoding = encoding
        self._doublings = float((Decimal(first_span) / height_of(self._picture.request["region"])).ln() / _LN_2)
        if self._doublings <= 0:
            raise Error("there is nothing to zoom into: --span, where the video ends, must be less than --from-span")
        self._moves = max(1, round(self._doublings / speed * encoding.fps))  # from one frame to the next
        self._job = {
            **without(self._picture.request, "device"),
            **encoding._asdict(),
            "from-span": first_span,
            "speed": speed,
        }

    @property
    def frames(self) -> int:
        return self._moves + 1

    def depth_of(self, frame: int) -> float:
        """How many doublings wider than the last frame one is that lies so many frames before it."""
        return self._doublings * frame / self._moves

    def _frames_before(self, step: int) -> int:
        """How many frames, from the last one back, the steps before this one make."""
        return min(self.frames, math.floor(step / self._doublings * self._moves) + 1) if step else 0

    def make(self, spool: Spool, cores: int, quiet: bool) -> None:
        spool.begin(self._job)
        request = dict(self._picture.request)
        if self._picture.channels == 4:  # H.264 has no transparency
            for name in {"insideValue", "undecidedValue"} & request.keys():
                request[name] = request[name].lstrip("#")[:6].zfill(6)
        if "fit" in (words := open_fields(request).values()):
            request["colorPeriod"] = spool.settle("period", lambda: self._renderer.settle(request)["colorPeriod"])
        elif "equalize" in words:
            colors = spool.settle("colors", lambda: without(self._renderer.settle(request), "maxIterations"))
            request = with_choices(request, colors)
        steps = range(spool.steps_done, math.ceil(self._doublings))
        room = max(1, _WORKING_PIXELS // math.prod(self._size))
        stages = self._stages(steps, spool.note("keyframe"), request, min(self._renderer.sender.jobs, 2 * room))
        with progress(self._result.name, "frame", self.frames, self._frames_before(steps.start), quiet) as bar:
            for step, clip, keyframe in ahead(self._encode, stages, min(cores, room)):
                spool.add_step([clip], keyframe=pack_planes(keyframe))
                bar.update(self._frames_before(step + 1) - self._frames_before(step))
        spool.publish(lambda path: join_clips(path, spool.parts(last_step_first=True), self._encoding.fps))

    def _stages(
        self, steps: range, kept: bytes | None, request: Request, threads: int
    ) -> Iterator[tuple[int, Planes, Planes]]:
        """Each step's stage, and the keyframe that it leaves for the next step."""
        size = keyframe_size(self._size)
        across, down = Decimal(size.columns) / self._size.columns, Decimal(size.rows) / self._size.rows

        def render(number: int) -> Planes:
            region = widened(request["region"], across * 2**number, down * 2**number)
            keyframe = request | {"region": region, "descriptor": size._asdict()}
            # A limit for each keyframe is as seamless as one for all, since colours do not depend on it.
            keyframe |= self._renderer.settle(keyframe, _PROBE_PIXELS)
            return to_planes(self._renderer.pixels(keyframe, Window.of(keyframe), 3))

        keyframes = ahead(render, range(steps.start + bool(kept), steps.stop + 1), threads)
        inner = unpack_planes(kept, size) if kept else next(keyframes)
        for step, outer in zip(steps, keyframes, strict=True):
            stage = make_stage(outer, inner, self._size)
            inner = halved(stage)
            yield step, stage, inner

    def _encode(self, work: tuple[int, Planes, Planes]) -> tuple[int, bytes, Planes]:
        step, stage, keyframe = work
        numbers = range(self._frames_before(step), self._frames_before(step + 1))
        frames = (make_frame(stage, 2 ** (self.depth_of(number) - step), self._size) for number in reversed(numbers))
        return step, encode_clip(frames, self._size, self._encoding) if numbers else b"", keyframe
