"""GIMP's and Ultra Fractal's gradients, sampled as evenly spaced colours. Opacity is dropped."""

import bisect
import colorsys
import math
import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Block, named_blocks

SAMPLES = 256

Color = tuple[float, float, float]

_TINY = 1e-10
_ULTRA_FRACTAL_POSITIONS = 400


def _linear(position: float, middle: float) -> float:
    """From 0 to 1, passing a half at the segment's middle."""
    if position <= middle:
        return 0.5 * position / max(middle, _TINY)
    return 0.5 + 0.5 * (position - middle) / max(1 - middle, _TINY)


_BLENDS: tuple[Callable[[float, float], float], ...] = (  # in the order of GIMP's numbers for them
    _linear,
    lambda position, middle: math.pow(position, math.log(0.5) / math.log(min(max(middle, _TINY), 1 - _TINY))),
    lambda position, middle: (1 - math.cos(math.pi * _linear(position, middle))) / 2,
    lambda position, middle: math.sqrt(max(0, 1 - (1 - _linear(position, middle)) ** 2)),
    lambda position, middle: 1 - math.sqrt(max(0, 1 - _linear(position, middle) ** 2)),
    lambda position, middle: float(position >= middle),
)


class _Model(IntEnum):
    RGB = 0
    HUE_RISING = 1
    HUE_FALLING = 2


class _Segment(NamedTuple):
    left: float
    middle: float
    right: float
    first: Color
    last: Color
    blend: int
    model: int

    def color_at(self, position: float) -> Color:
        length = self.right - self.left
        along, middle = (_unit((x - self.left) / length) if length > _TINY else 0.5 for x in (position, self.middle))
        share = _BLENDS[self.blend](along, middle)
        if self.model == _Model.RGB:
            return _mix(self.first, self.last, share)
        first, (hue, saturation, value) = colorsys.rgb_to_hsv(*self.first), colorsys.rgb_to_hsv(*self.last)
        # Equal hues mean once round the whole circle.
        if self.model == _Model.HUE_RISING and hue <= first[0]:
            hue += 1
        elif self.model == _Model.HUE_FALLING and hue >= first[0]:
            hue -= 1
        hue, saturation, value = _mix(first, (hue, saturation, value), share)
        return colorsys.hsv_to_rgb(hue % 1, saturation, value)


def _unit(number: float) -> float:
    return min(max(number, 0), 1)


def _mix(first: Color, last: Color, share: float) -> Color:
    a, b, c = (start + (end - start) * share for start, end in zip(first, last, strict=True))
    return a, b, c


def gimp_gradient(text: str) -> bytes:
    rows = [(number, line) for number, line in enumerate(text.splitlines(), 1) if re.match(r"\s*[-+.]?\d", line)]
    if len(rows) < 2:
        raise ValueError("the gradient has no segments")
    segments = []
    number, count = rows[0]
    try:
        if parse_integer(count) != len(rows) - 1:
            raise ValueError(f"{printable(count.strip())} segments are promised, but {len(rows) - 1} follow")
        for number, line in rows[1:]:  # noqa: B007 (the message below names the line)
            segments.append(_segment(line.split()))
    except ValueError as error:
        raise ValueError(f"line {number}: {error}") from None
    segments.sort()
    joints = [segment.right for segment in segments[:-1]]
    positions = (index / (SAMPLES - 1) for index in range(SAMPLES))  # GIMP's gradients have two ends
    colors = (segments[bisect.bisect_left(joints, position)].color_at(position) for position in positions)
    return bytes(round(255 * _unit(channel)) for color in colors for channel in color)


def _segment(words: list[str]) -> _Segment:
    if len(words) not in {13, 15}:
        raise ValueError(f"a segment has 13 or 15 numbers, not {len(words)}")
    left, middle, right, r0, g0, b0, _, r1, g1, b1 = (_unit(parse_real(word)) for word in words[:10])
    blend, model = map(parse_integer, words[11:13])
    if blend not in range(len(_BLENDS)) or model not in range(len(_Model)):
        raise ValueError(f"GIMP has no blend {blend} in colour model {model}")
    return _Segment(left, middle, right, (r0, g0, b0), (r1, g1, b1), blend, model)


def ultra_fractal_gradients(text: str) -> Iterator[tuple[str, bytes]]:
    if not (blocks := list(named_blocks(text))):
        raise ValueError("the file has no gradients")
    for block in blocks:
        try:
            yield block.name, _ultra_fractal_gradient(block)
        except ValueError as error:
            raise ValueError(f"gradient '{printable(block.name)}': {error}") from None


def _ultra_fractal_gradient(block: Block) -> bytes:
    if not block.closed:
        raise ValueError("it has no closing brace; is the file cut short?")
    section = re.sub(r'"[^"\n]*"', "", block.body.lower()).partition("gradient:")[2].partition("opacity:")[0]
    indices, colors = (
        [parse_integer(word) for word in re.findall(rf"\b{name}\s*=\s*(\S*)", section)] for name in ("index", "color")
    )
    if not colors or len(indices) != len(colors):
        raise ValueError(f"each colour needs an index, but there are {len(colors)} and {len(indices)}")
    # Each stop moves to its nearest sample, so that a narrow highlight keeps its colour. Of rivals, the nearer wins.
    places = (index % _ULTRA_FRACTAL_POSITIONS * SAMPLES / _ULTRA_FRACTAL_POSITIONS for index in indices)
    nearest_last = sorted(zip(places, colors, strict=True), key=lambda stop: -abs(stop[0] - round(stop[0])))
    stops = {round(place): color for place, color in nearest_last}
    channels = [
        np.interp(range(SAMPLES), list(stops), [color >> shift & 255 for color in stops.values()], period=SAMPLES)
        for shift in (0, 8, 16)
    ]
    return np.rint(channels).T.astype(np.uint8).tobytes()
