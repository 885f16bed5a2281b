"""The two ways to a video's frames: each rendered, or scaled from keyframes. Both give clips from the deep end on."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from av import VideoFrame

from tilebrot.steps import ahead
from tilebrot.videos.camera import Camera
from tilebrot.videos.keyframes import Geometry, Stage
from tilebrot.videos.scaling import Planes
from tilebrot.videos.timeline import Timeline

_MOST_STAGES = 5  # that one clip holds in memory
_FRAMES_AHEAD = 2


class Clip(NamedTuple):
    numbers: range  # of its frames, counted back from the video's last
    frames: Iterator[VideoFrame]  # in the order of playing, and made only as they are read
    keyframe: Planes  # that of the stage which the next clip starts on, if there are stages


def rendered_clips(camera: Camera, timeline: Timeline, first: int, length: int) -> Iterator[Clip]:
    def frames(numbers: range) -> Iterator[VideoFrame]:
        runs = [(pose, len(list(run))) for pose, run in itertools.groupby(map(timeline.pose, reversed(numbers)))]
        for frame, (_, count) in zip(ahead(camera.frame, [pose for pose, _ in runs], _FRAMES_AHEAD), runs, strict=True):
            yield from itertools.repeat(frame, count)

    for start in range(first, timeline.frames, length):
        numbers = range(start, min(start + length, timeline.frames))
        yield Clip(numbers, frames(numbers), [])


def scaled_clips(
    camera: Camera, timeline: Timeline, first: int, length: int, geometry: Geometry, kept: Planes | None, threads: int
) -> Iterator[Clip]:
    """`kept` is the keyframe that the clip before `first` left."""

    def stage_of(frame: int) -> int:
        return geometry.stage_at(timeline.pose(frame).depth)

    def frames(numbers: range, held: dict[int, Stage]) -> Iterator[VideoFrame]:
        for number in reversed(numbers):
            yield geometry.frame(held[stage_of(number)], timeline.pose(number), timeline.stride(number))

    def render(number: int) -> Planes:
        planes = camera.keyframe(number, geometry)
        return geometry.enlarged(planes) if number else planes

    wanted = range(stage_of(first - 1) if kept else 0, stage_of(timeline.frames - 1) + 1)
    keyframes = ahead(render, range(wanted.start + bool(kept), wanted.stop + 1), threads)
    chain = geometry.stages(wanted.start, kept or next(keyframes), keyframes)
    stages = ahead(lambda _: next(chain), wanted, 1)  # each needs the one before, but this thread has other work
    stage = next(stages)
    while first < timeline.frames:
        held: dict[int, Stage] = {}
        stop = first
        while stop < min(first + length, timeline.frames) and (len(held) < _MOST_STAGES or stage_of(stop) in held):
            while stage.number < stage_of(stop):
                stage = next(stages)
            held[stage.number], stop = stage, stop + 1
        yield Clip(range(first, stop), frames(range(first, stop), held), stage.keyframe)
        first = stop
