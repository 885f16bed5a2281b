"""A zoom into a scene, made from its deep end outwards, one doubling at a step."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gmpy2 import log2, mpq

from tilebrot_service import machine
from tilebrot_service.offline import JobError
from tilebrot_service.offline.client import Client
from tilebrot_service.offline.mp4 import Encoding, encode_clip, join_clips
from tilebrot_service.offline.scene import Area, Scene
from tilebrot_service.offline.sender import Fields
from tilebrot_service.offline.spool import Spool
from tilebrot_service.offline.steps import ahead, progress
from tilebrot_service.offline.zoom import (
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
from tilebrot_service.schemas.base import Model
from tilebrot_service.schemas.numbers import Span, format_exact

LONGEST_SIDE = 8192

_PROBE_PIXELS = 2**14
_WORKING_PIXELS = 2**24  # of the frames that are encoded at once, and twice this of the keyframes on their way


class Start(Model):
    from_span: Span


class Video:
    def __init__(self, scene: Scene, result: Path, first_span: mpq, speed: float, encoding: Encoding) -> None:
        """`speed` is in doublings a second."""
        self._size = Size(scene.area.rows, scene.area.columns)
        last_span = scene.area.view.pixel_height * scene.area.rows
        if result.suffix.lower() != ".mp4":
            raise JobError(f"the name {result} must end in .mp4")
        if any(side % 2 or not 16 <= side <= LONGEST_SIDE for side in self._size):
            raise JobError(f"--size: H.264 takes even sides from 16 to {LONGEST_SIDE}, such as 1920x1080")
        if first_span <= last_span:
            raise JobError("there is nothing to zoom into: --span, where the video ends, must be less than --from-span")
        self._scene = scene
        self._result = result
        self._encoding = encoding
        self._doublings = float(log2(first_span / last_span))
        self._moves = max(1, round(self._doublings / speed * encoding.fps))  # from one frame to the next
        self.job: dict[str, Any] = {
            **scene.portable_request,
            **encoding._asdict(),
            "from-span": format_exact(first_span),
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

    def make(self, spool: Spool, client: Client, quiet: bool) -> None:
        fields = self._scene.fields
        if self._scene.channels == 4:  # H.264 has no transparency
            fields["insideValue"] = fields["insideValue"].lstrip("#")[:6].zfill(6)
        if fields.get("colorPeriod") == "fit":
            fields["colorPeriod"] = spool.settle("period", lambda: client.pin(self._scene.area, fields)["colorPeriod"])
        steps = range(spool.steps_done, math.ceil(self._doublings))
        room = max(1, _WORKING_PIXELS // math.prod(self._size))
        stages = self._stages(steps, spool.note("keyframe"), client, fields, min(client.jobs, 2 * room))
        with progress(self._result.name, "frame", self.frames, self._frames_before(steps.start), quiet) as bar:
            for step, clip, keyframe in ahead(self._encode, stages, min(machine.cores(), room)):
                spool.add_step([clip], keyframe=pack_planes(keyframe))
                bar.update(self._frames_before(step + 1) - self._frames_before(step))
        spool.publish(lambda path: join_clips(path, spool.parts(last_step_first=True), self._encoding.fps))

    def _stages(
        self, steps: range, kept: bytes | None, client: Client, fields: Fields, threads: int
    ) -> Iterator[tuple[int, Planes, Planes]]:
        """Each step's stage, and the keyframe that it leaves for the next step."""
        size = keyframe_size(self._size)
        deepest = Area(self._scene.area.view, *size, self._scene.area.orientation)

        def render(number: int) -> Planes:
            area = deepest.scaled(mpq(2**number))
            # A limit for each keyframe is as seamless as one for all, since colours do not depend on it.
            return to_planes(client.pixels(area, {**fields, **client.pin(area, fields, _PROBE_PIXELS)}, 3))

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
