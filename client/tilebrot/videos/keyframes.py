"""The frames of a zoom, scaled from keyframes that each lie a third wider than the last.

Keyframe 0 is the deepest, and is rendered whole. Of the others only the rim is rendered. A *stage* is such a rim,
enlarged by a third, with the keyframe before it faded into its middle; the frames between the two keyframes are crops
of the stage, scaled down. The whole stage, scaled down, then stands for its keyframe in the next stage.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from tilebrot.parts import Window
from tilebrot.videos.scaling import Plane, Planes, Size, middle, planes_of, resized, rotated, shrunk
from tilebrot.videos.timeline import Pose

GROWTH = Fraction(4, 3)
STEP = math.log2(GROWTH)  # in doublings

_SIDE_MULTIPLE = 12  # so that every plane of a keyframe centres in its stage's
_LEAST_MARGIN = 8
_FILTER_REACH = 4  # pixels
# For each plane. A frame from a stage that was scaled down is filtered twice, and were it softer for that, the video
# would pulse. So stages get the sharpest filter. Frames are many, and their colour gets the quickest.
_RIM_FILTERS = "LANCZOS", "BICUBIC", "BICUBIC"
_STAGE_FILTERS = "SINC", "BICUBIC", "BICUBIC"
_FRAME_FILTERS = "LANCZOS", "BILINEAR", "BILINEAR"
_SHUDDER = 0.05  # of a frame's motion, which its scale may be off by


class Stage(NamedTuple):
    number: int  # it holds that keyframe, and the rim of the next
    keyframe: Planes
    planes: Planes


class Geometry:
    def __init__(self, frame: Size, turn: float) -> None:
        """Frames turn through so many degrees."""
        self._frame = frame
        angles = np.linspace(0, min(abs(turn), 90), 91) if turn else [0]
        sides = map(max, zip(*map(frame.turned, angles), strict=True))
        self._seen = Size(*(4 * math.ceil(side / 4) for side in sides))  # so that it centres in every plane
        # A margin round what frames show, in which a keyframe fades into the next.
        padded = (side + 2 * max(_LEAST_MARGIN, side // 120) for side in self._seen)
        self.size = Size(*(_SIDE_MULTIPLE * math.ceil(side / _SIDE_MULTIPLE) for side in padded))

    def stage_at(self, depth: float) -> int:
        """A stage takes over a little late, since a frame that had its very pixels would be sharper than the others."""
        late = math.log2(1 + _LEAST_MARGIN / max(self._seen))
        return max(math.ceil((depth - late) / STEP) - 1, 0)

    def windows(self, number: int) -> list[Window]:
        """The parts of a keyframe that are rendered."""
        if not number:
            return [Window(0, 0, *self.size)]
        return _rim(self.size, Size(*(max(int(side / GROWTH) - 2 * _FILTER_REACH, 2) for side in self._seen)))

    def enlarged(self, rim: Planes) -> Planes:
        return _all_resized(rim, self.size.times(GROWTH), _RIM_FILTERS)

    def stages(self, first: int, keyframe: Planes, enlarged_rims: Iterator[Planes]) -> Iterator[Stage]:
        for number, planes in enumerate(enlarged_rims, first):
            for index, (plane, inner) in enumerate(zip(planes, keyframe, strict=True)):
                _fade_into(plane, inner, self._seen.plane(index))
            yield Stage(number, keyframe, planes)
            keyframe = _all_resized(planes, self.size, _STAGE_FILTERS)

    def frame(self, stage: Stage, pose: Pose, stride: float) -> VideoFrame:
        """`stride` is how many doublings away the next frame is."""
        frame = VideoFrame(self._frame.columns, self._frame.rows, "yuv420p")
        scale, tolerance = 2 ** (pose.depth - stage.number * STEP), _SHUDDER * stride * math.log(2)
        for index, (source, target) in enumerate(zip(stage.planes, planes_of(frame), strict=True)):
            size, interpolation = self._frame.plane(index), _FRAME_FILTERS[index]
            if pose.angle:
                around = Size(*(side + 2 for side in size.turned(pose.angle)))
                target[:] = rotated(shrunk(source, scale, around, tolerance, interpolation), pose.angle, size)
            else:
                target[:] = shrunk(source, scale, size, tolerance, interpolation)
        return frame


def _all_resized(planes: Planes, size: Size, filters: tuple[str, ...]) -> Planes:
    return [resized(plane, size.plane(index), filters[index]) for index, plane in enumerate(planes)]


def _fade_into(stage: Plane, keyframe: Plane, seen: Size) -> None:
    centre = middle(stage, size := Size(*keyframe.shape))
    middle(centre, seen)[:] = middle(keyframe, seen)
    for side, weight in _fade(size, seen):
        centre[side] = (centre[side] * weight + keyframe[side] * (256 - weight) + 128) >> 8


def _rim(size: Size, hole: Size) -> list[Window]:
    """The four sides round a centred hole of at most this size, with even edges for the planes of colour."""
    top, left = (2 * math.ceil((whole - inner) / 4) for whole, inner in zip(size, hole, strict=True))
    between = size.rows - 2 * top
    across = [Window(start, 0, top, size.columns) for start in (0, size.rows - top)]
    return across + [Window(top, start, between, left) for start in (0, size.columns - left)]


@cache
def _fade(size: Size, seen: Size) -> list[tuple[tuple[slice, slice], NDArray[np.uint16]]]:
    """Each side of a keyframe's margin, and the weights there of the rim round it, which rise outwards to 256."""
    down, across = (
        (abs(np.arange(whole) + 0.5 - whole / 2) - inner / 2) / ((whole - inner) / 2)
        for whole, inner in zip(size, seen, strict=True)
    )
    weights = np.rint(256 * np.maximum.outer(down, across).clip(0)).astype(np.uint16)
    sides = (window.index_in(Window(0, 0, *size)) for window in _rim(size, seen))
    return [(side, weights[side].copy()) for side in sides]
