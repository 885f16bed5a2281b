"""The frames of a zoom, scaled from keyframes that lie one doubling apart.

Keyframe 0 is the deepest, and each after it is twice as wide. A *stage* is a keyframe at double size with the keyframe
before it set into its middle; every frame of that doubling is a crop of the stage, scaled down. The stage, halved, then
takes its keyframe's place in the next stage, so both sides of a joint show the same pixels and nothing jumps.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray

from tilebrot.png import Pixels

Plane = NDArray[np.uint8]
Planes = list[Plane]  # Y, then U and V at half its size

_LEAST_MARGIN = 24


class Size(NamedTuple):
    rows: int
    columns: int

    def plane(self, index: int) -> "Size":
        return Size(self.rows // 2, self.columns // 2) if index else self


def keyframe_size(frame: Size) -> Size:
    """A frame and a margin, in which the keyframe fades into the next. Each side divides by 4, so all planes centre."""
    return Size(*(4 * math.ceil((side + 2 * max(_LEAST_MARGIN, side // 40)) / 4) for side in frame))


def to_planes(rgb: Pixels) -> Planes:
    frame = VideoFrame.from_numpy_buffer(rgb, "rgb24").reformat(
        format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, interpolation="AREA"
    )
    return unpack_planes(frame.to_ndarray().tobytes(), Size(*rgb.shape[:2]))


def pack_planes(planes: Planes) -> bytes:
    return b"".join(plane.tobytes() for plane in planes)


def unpack_planes(data: bytes, size: Size) -> Planes:
    luma = size.rows * size.columns
    planes = np.split(np.frombuffer(data, np.uint8), [luma, luma * 5 // 4])
    return [plane.reshape(size.plane(index)) for index, plane in enumerate(planes)]


def make_stage(outer: Planes, inner: Planes, frame: Size) -> Planes:
    stage = []
    for index, (wide, narrow) in enumerate(zip(outer, inner, strict=True)):
        size = Size(*narrow.shape)
        plane = np.array(_resized(wide, Size(2 * size.rows, 2 * size.columns)))
        middle = _middle(plane, size)
        weight = _fade(size, frame.plane(index))
        middle[:] = (narrow * weight + middle * (256 - weight) + 128) >> 8
        stage.append(plane)
    return stage


def halved(stage: Planes) -> Planes:
    return [_resized(plane, Size(len(plane) // 2, plane.shape[1] // 2)) for plane in stage]


def make_frame(stage: Planes, scale: float, size: Size) -> VideoFrame:
    """The middle of the stage, with `scale` (from 1 to 2) of its pixels to each of the frame's."""
    frame = VideoFrame(size.columns, size.rows, "yuv420p")
    for index, (source, target) in enumerate(zip(stage, frame.planes, strict=True)):
        rows, columns = wanted = size.plane(index)
        crop, result = zip(*map(_whole_ratio, source.shape, wanted, (scale, scale)), strict=True)
        lines = np.asarray(target)[: rows * target.line_size].reshape(rows, -1)
        lines[:, :columns] = _middle(_resized(_middle(source, Size(*crop)), Size(*result)), wanted)
    return frame


def _whole_ratio(available: int, wanted: int, scale: float) -> tuple[int, int]:
    """The lengths of a crop and of its scaled copy, whose ratio is as near to `scale` as may be.

    FFmpeg's scaler is five times as fast as Pillow's but takes only whole pixels, and rounding a crop would make the
    zoom shudder. Among copies a little longer than the frame, one nearly always has a crop that is all but whole.
    """
    lengths = range(wanted, min(available // 2, wanted + 128) + 1, 2)
    pairs = ((2 * round(length * scale / 2), length) for length in lengths)
    return min(pairs, key=lambda pair: abs(pair[0] / pair[1] - scale))


def _middle(plane: Plane, size: Size) -> Plane:
    top, left = (len(plane) - size.rows) // 2, (plane.shape[1] - size.columns) // 2
    return plane[top : top + size.rows, left : left + size.columns]


def _resized(plane: Plane, size: Size) -> Plane:
    frame = VideoFrame.from_numpy_buffer(plane, "gray")
    return np.asarray(
        frame.reformat(size.columns, size.rows, interpolation="BICUBIC", threads=1).to_ndarray(), np.uint8
    )


@cache
def _fade(keyframe: Size, frame: Size) -> NDArray[np.uint16]:
    """A keyframe's weight, out of 256: full over the frame, and falling to nothing across the margin."""
    down, across = (
        np.minimum(1, (whole / 2 - abs(np.arange(whole) + 0.5 - whole / 2)) / ((whole - seen) / 2))
        for whole, seen in zip(keyframe, frame, strict=True)
    )
    return np.asarray(np.rint(256 * np.outer(down, across)), np.uint16)
