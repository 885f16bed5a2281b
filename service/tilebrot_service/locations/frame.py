"""Where another program's picture lies in the plane."""

import cmath
import math
from decimal import Decimal
from typing import Any, NamedTuple, Self

from tilebrot_gpu.view import MOST_STRETCH

_DIGITS = 12  # of angles and stretches, which no program stores more finely


class Frame(NamedTuple):
    """The fields of a region by centre, with no bounds on them yet."""

    re: Decimal
    im: Decimal
    span: Decimal
    rotation: float = 0.0
    mirror: bool = False
    octaves: float = 0.0  # the base 2 logarithm of the stretch
    stretch_angle: float = 0.0

    def with_axes(self, right: complex, up: complex) -> Self:
        """The frame in which a unit rightward and a unit upward come to these offsets."""
        area = (right.conjugate() * up).imag
        if not 0 < abs(area) < math.inf:
            raise ValueError("the view is stretched too far to have an area")
        up = up if area > 0 else -up
        # A linear map takes w to `even * w + odd * conj(w)`. The first part turns, and the second stretches.
        even, odd = (right - 1j * up) / 2, (right + 1j * up) / 2
        scale = math.sqrt(abs(area))
        return self._replace(
            span=self.span if math.isclose(scale, 1, rel_tol=1e-12) else self.span * Decimal(_rounded_text(scale)),
            rotation=math.degrees(cmath.phase(even)),
            mirror=area < 0,
            octaves=math.log2((abs(even) + abs(odd)) / scale),
            stretch_angle=math.degrees(cmath.phase(odd / even)) / 2,
        )

    def conjugated(self) -> Self:
        """The frame of the same picture in a formula that is this one's mirror image."""
        return self._replace(
            im=self.im.copy_negate(), rotation=-self.rotation, mirror=not self.mirror, stretch_angle=-self.stretch_angle
        )

    def region(self, notes: list[str]) -> dict[str, Any]:
        region: dict[str, Any] = {"re": self.re, "im": self.im, "span": self.span}
        if rotation := round(180 - (180 - self.rotation) % 360, 10):
            region["rotation"] = rotation
        if self.mirror:
            region["mirror"] = True
        most = math.log2(MOST_STRETCH)
        if abs(self.octaves) > most:
            notes.append(f"The original's stretch is stronger than Tilebrot's most, {MOST_STRETCH:,}")
        if (stretch := float(_rounded_text(2 ** min(max(self.octaves, -most), most)))) != 1:
            region["stretch"] = stretch
            if angle := round(self.stretch_angle % 180, 10):
                region["stretchAngle"] = angle
        return region


def _rounded_text(number: float) -> str:
    return f"{number:.{_DIGITS}g}"
