"""What a poster or a video shows, at a size that no single request need hold."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

from gmpy2 import mpq

from tilebrot_gpu.view import View
from tilebrot_service.render.plan import plan_request
from tilebrot_service.schemas.limits import DEFAULT_LIMITS, Limits
from tilebrot_service.schemas.numbers import format_coordinate
from tilebrot_service.schemas.render import RenderRequest

ANY_SIZE = Limits(max_side=2**20, max_pixels=2**40, max_samples=2**46, max_output_bytes=2**42)

_LAYOUT = ("region", "descriptor", "format", "border", "value")


def orientation_of(region: dict[str, Any]) -> dict[str, Any]:
    return {name: region[name] for name in ("rotation", "mirror", "stretch", "stretchAngle") if name in region}


@dataclass(frozen=True)
class Area:
    """Pixels in the plane."""

    view: View
    rows: int
    columns: int
    orientation: dict[str, Any]  # the fields of the region that made the basis

    def part(self, top: int, left: int, rows: int, columns: int) -> Self:
        """A rectangle of these very pixels, cut off at the edges."""
        rows, columns = min(rows, self.rows - top), min(columns, self.columns - left)
        view = self.view.moved(mpq(2 * left + columns - self.columns, 2), mpq(2 * top + rows - self.rows, 2))
        return type(self)(view, rows, columns, self.orientation)

    def scaled(self, factor: mpq) -> Self:
        """As many pixels, each so many times as wide."""
        view = self.view._replace(
            pixel_width=self.view.pixel_width * factor, pixel_height=self.view.pixel_height * factor
        )
        return type(self)(view, self.rows, self.columns, self.orientation)

    def coarser(self, most_pixels: int) -> Self:
        """Every so-manyth pixel, on the grid by which the service settles `auto` and `fit` for a picture of its own."""
        longest = max(self.rows, self.columns)
        stride = math.ceil(max(math.sqrt(self.rows * self.columns / most_pixels), longest / DEFAULT_LIMITS.max_side))
        rows = self.rows // stride
        if stride > 1:
            rows -= rows % 2  # a row on the real axis would stand for many, and is never decided
        return type(self)(self.scaled(mpq(stride)).view, max(1, rows), max(1, self.columns // stride), self.orientation)

    def as_json(self) -> dict[str, Any]:
        """The region and descriptor of a request for these pixels."""
        view = self.view
        width, height = view.pixel_width * self.columns, view.pixel_height * self.rows
        region: dict[str, object]
        if view.pixel_width == view.pixel_height:
            region = {
                "re": format_coordinate(view.re, view.spacing),
                "im": format_coordinate(view.im, view.spacing),
                "span": format_coordinate(height, view.spacing / self.columns),  # its error grows along the width
                **self.orientation,
            }
        else:
            left, bottom = view.re - width / 2, view.im - height / 2
            edges = {"cx1": left, "cy1": bottom, "cx2": left + width, "cy2": bottom + height}
            region = {name: format_coordinate(edge, view.spacing) for name, edge in edges.items()}
        return {"region": region, "descriptor": {"rows": self.rows, "columns": self.columns}}


@dataclass(frozen=True)
class Scene:
    request: dict[str, Any]  # for the whole picture, as one very large render would take it
    area: Area
    channels: Literal[3, 4]

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        """Checks a request as the service would, but for its size."""
        request = RenderRequest.read(body | {"format": "png"}, ANY_SIZE)
        _, job = plan_request(request, ANY_SIZE)
        fields = {name: value for name, value in request.as_json().items() if name != "format"}
        return cls(
            fields,
            Area(job.views[0], job.rows, job.columns, orientation_of(fields["region"])),
            3 if job.inside[3] == 255 else 4,
        )

    @property
    def fields(self) -> dict[str, Any]:
        """What the requests for all parts have in common."""
        return {name: value for name, value in self.request.items() if name not in _LAYOUT}

    @property
    def portable_request(self) -> dict[str, Any]:
        """The request, less what ties it to one machine."""
        return {name: value for name, value in self.request.items() if name != "device"}
