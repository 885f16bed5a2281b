"""Pictures as H.264 takes them, and the scaling and turning of their planes."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from av import VideoFrame
from av.filter import Graph
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray
from PIL import Image

Plane = NDArray[np.uint8]
Planes = list[Plane]  # Y, then U and V at half its size

_LONGER_COPIES = 64  # that are tried for a whole ratio
_WELL_WITHIN = 10


class Size(NamedTuple):
    rows: int
    columns: int

    def plane(self, index: int) -> "Size":
        return Size(self.rows // 2, self.columns // 2) if index else self

    def times(self, ratio: Fraction) -> "Size":
        return Size(int(self.rows * ratio), int(self.columns * ratio))

    def turned(self, degrees: float) -> "Size":
        """The least even size that holds this one when it is turned about its centre."""
        cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
        return Size(*(2 * math.ceil((side * cos + other * sin) / 2) for side, other in (self, self[::-1])))


def to_frame(rgba: NDArray[np.uint8]) -> VideoFrame:
    return VideoFrame.from_numpy_buffer(rgba, "rgba").reformat(
        format="yuv420p",
        dst_colorspace=Colorspace.ITU709,
        dst_color_range=ColorRange.MPEG,
        interpolation="AREA",
        threads=1,
    )


def planes_of(frame: VideoFrame) -> Planes:
    """They are the frame's own memory."""
    return [
        np.ndarray((plane.height, plane.width), np.uint8, np.asarray(plane), strides=(plane.line_size, 1))
        for plane in frame.planes
    ]


def pack_planes(planes: Planes) -> bytes:
    return b"".join(plane.tobytes() for plane in planes)


def unpack_planes(data: bytes, size: Size) -> Planes:
    luma = size.rows * size.columns
    planes = np.split(np.frombuffer(data, np.uint8), [luma, luma * 5 // 4])
    return [plane.reshape(size.plane(index)) for index, plane in enumerate(planes)]


def middle(plane: Plane, size: Size) -> Plane:
    top, left = (len(plane) - size.rows) // 2, (plane.shape[1] - size.columns) // 2
    return plane[top : top + size.rows, left : left + size.columns]


def resized(plane: Plane, size: Size, interpolation: str) -> Plane:
    frame = VideoFrame.from_numpy_buffer(plane, "gray")
    return planes_of(frame.reformat(size.columns, size.rows, interpolation=interpolation, threads=1))[0]


def shrunk(plane: Plane, scale: float, size: Size, tolerance: float, interpolation: str) -> Plane:
    """The middle of a plane, with `scale` of its pixels to each of the result's, give or take `tolerance` of that.

    FFmpeg's scaler is many times as fast as Pillow's but takes only whole pixels, and rounding a crop would make the
    zoom shudder. Among copies a little longer than the result, one usually has a crop that is all but whole.
    """
    ratios = [_whole_ratio(*sides, scale, tolerance / _WELL_WITHIN) for sides in zip(plane.shape, size, strict=True)]
    if all(abs(crop / copy / scale - 1) <= tolerance for crop, copy in ratios):
        crop, copy = zip(*ratios, strict=True)
        return middle(resized(middle(plane, Size(*crop)), Size(*copy), interpolation), size)
    rows, columns = plane.shape
    top, left = (rows - scale * size.rows) / 2, (columns - scale * size.columns) / 2
    box = left, top, columns - left, rows - top
    return np.asarray(Image.fromarray(plane).resize(size[::-1], Image.Resampling[interpolation], box))


def _whole_ratio(available: int, wanted: int, scale: float, near: float) -> tuple[int, int]:
    """The lengths of a crop and of its scaled copy: the shortest whose ratio is near `scale`, or else the nearest."""
    copies = np.arange(wanted, min(int(available / scale), wanted + 2 * _LONGER_COPIES) + 1, 2)
    crops = 2 * np.rint(copies * scale / 2)
    best = np.abs(crops / copies / scale - 1).clip(near).argmin()
    return int(crops[best]), int(copies[best])


def rotated(plane: Plane, degrees: float, size: Size) -> Plane:
    """The middle of a plane, as axes that are turned anticlockwise see it."""
    graph = Graph()
    source = graph.add_buffer(width=plane.shape[1], height=len(plane), format="gray", time_base=Fraction(1))
    rotate = graph.add("rotate", f"{math.radians(degrees):.9f}:{size.columns}:{size.rows}")
    graph.link_nodes(source, rotate, graph.add("buffersink")).configure()
    graph.vpush(VideoFrame.from_numpy_buffer(plane, "gray"))
    return planes_of(graph.vpull())[0]
