"""Asks the service for the views of a zoom."""

import math
import threading
from decimal import Decimal

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from tilebrot.parts import Request, Window
from tilebrot.renderer import Renderer
from tilebrot.videos.colors import ZoomColors
from tilebrot.videos.keyframes import GROWTH, STEP, Geometry
from tilebrot.videos.regions import at_depth, turned, widened
from tilebrot.videos.scaling import Planes, Size, planes_of, to_frame
from tilebrot.videos.timeline import Pose

_PROBE_PIXELS = 2**14
_KEYFRAMES_A_PROBE = 3
_DEFAULT_LIGHT_ANGLE = 135


class Camera:
    """Any number of threads may use one."""

    def __init__(self, renderer: Renderer, request: Request, limit: Request, colors: ZoomColors | None) -> None:
        """The request is for the last view, and `limit` replaces its own in the others."""
        self._renderer, self._request, self._limit, self._colors = renderer, request, limit, colors
        self._size = Size(request["descriptor"]["rows"], request["descriptor"]["columns"])
        self._limits: dict[int, int] = {}  # by the keyframe that was probed
        self._probing: dict[int, threading.Lock] = {}

    def frame(self, pose: Pose) -> VideoFrame:
        request = self._settled(math.ceil(pose.depth / STEP))
        request = request | {"region": at_depth(self._request["region"], pose.depth)}
        if pose.angle:  # the light turns with the picture, as it does in frames that are scaled
            request["region"] = turned(request["region"], pose.angle, self._size.columns / self._size.rows)
            request["lightAngle"] = request.get("lightAngle", _DEFAULT_LIGHT_ANGLE) - pose.angle
        return to_frame(self._pixels(request, Window.of(request)))

    def keyframe(self, number: int, geometry: Geometry) -> Planes:
        """It is blank but for the geometry's windows."""
        size, growth = geometry.size, (Decimal(GROWTH.numerator) / GROWTH.denominator) ** number
        across, down = growth * size.columns / self._size.columns, growth * size.rows / self._size.rows
        view = {"region": widened(self._request["region"], across, down), "descriptor": size._asdict()}
        request, planes = self._settled(number) | view, [np.zeros(size.plane(index), np.uint8) for index in range(3)]
        for window in geometry.windows(number):
            for index, part in enumerate(planes_of(to_frame(self._pixels(request, window)))):
                top, left = Size(window.top, window.left).plane(index)
                planes[index][top : top + len(part), left : left + part.shape[1]] = part
        return planes

    def _settled(self, number: int) -> Request:
        """For a keyframe and the frames up to it. Limits that differ leave no seam: colours do not depend on them."""
        probed = number and number + 1 - (number - 1) % _KEYFRAMES_A_PROBE
        with self._probing.setdefault(probed, threading.Lock()):
            if probed not in self._limits:
                request = self._request | (self._limit if probed else {})
                request["region"] = at_depth(request["region"], probed * STEP)
                settled = request | self._renderer.settle(request, _PROBE_PIXELS)
                self._limits[probed] = settled["maxIterations"]
        colors = self._colors.fields(number * STEP) if self._colors else {}
        return self._request | colors | {"maxIterations": self._limits[probed], "format": "raw", "value": "color"}

    def _pixels(self, request: Request, window: Window) -> NDArray[np.uint8]:
        parts = [
            (part, np.frombuffer(answer.content, np.uint8).reshape(part.rows, part.columns, 4))
            for part, answer in self._renderer.answers(request, window)
        ]
        if len(parts) == 1:
            return parts[0][1]
        pixels = np.empty((window.rows, window.columns, 4), np.uint8)
        for part, content in parts:
            pixels[part.index_in(window)] = content
        return pixels
