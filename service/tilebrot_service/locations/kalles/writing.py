"""A render as a .kfr file."""

import math
from decimal import Decimal
from typing import Any

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.formulas.program import Program
from tilebrot_gpu.job import Coloring, RenderJob
from tilebrot_gpu.view import View
from tilebrot_service.locations.frame import Frame
from tilebrot_service.locations.kalles.colors import COLOR_STEPS, CUSTOM_RADIUS, FULL_SLOPE_RATIO, SQUARE_ROOT, STANDARD
from tilebrot_service.locations.kalles.hybrids import write_hybrid
from tilebrot_service.locations.kalles.types import type_of
from tilebrot_service.schemas.numbers import format_exact
from tilebrot_service.schemas.region import CenterRegion, EdgeRegion
from tilebrot_service.schemas.render import RenderRequest

_VERSION = 2150400  # the first to have every field that is written here
_ROOTS_IN_A_CYCLE = 10  # Tilebrot's default colours go round once as the square root of the count grows by this


def write_kfr(request: RenderRequest, job: RenderJob) -> str:
    """The request, whose job this is, must have numbers in place of auto, fit and equalize, and no border."""
    if isinstance(request.region, list):
        raise RefusedError("region", "a .kfr file holds one region, not a list")
    if request.julia_re is not None:
        raise RefusedError("juliaRe", "a .kfr file cannot hold a Julia set; a PNG can")
    fields = {
        **_view(_frame(request.region, job.views[0])),
        "Iterations": job.max_iterations,
        **_formula(job.formula.program),
        "SmoothingMethod": 0,
        "BailoutRadiusPreset": CUSTOM_RADIUS,
        "BailoutRadiusCustom": job.formula.escape_radius,
        **(_colors(job.coloring, job.inside) if job.coloring else {}),
        "ImageWidth": job.columns,
        "ImageHeight": job.rows,
        "Version": _VERSION,
    }
    return "".join(f"{name}: {value}\r\n" for name, value in fields.items())


def _frame(region: CenterRegion | EdgeRegion, view: View) -> Frame:
    span = region.span if isinstance(region, CenterRegion) else region.cy2 - region.cy1
    re, im, height = (Decimal(format_exact(number)) for number in (view.re, view.im, span))
    if isinstance(region, EdgeRegion):
        return Frame(re, im, height).with_axes(float(view.pixel_width / view.pixel_height), 1j)
    return Frame(re, im, height, region.rotation, region.mirror, math.log2(region.stretch), region.stretch_angle)


def _view(frame: Frame) -> dict[str, Any]:
    turned = frame if frame.mirror else frame.conjugated()
    return {
        "Re": f"{frame.re:f}",
        "Im": f"{frame.im:f}",
        "Zoom": f"{Decimal(4) / frame.span:.16E}".replace("E+", "E"),
        "RotateAngle": round(turned.rotation % 360, 10),
        "StretchAngle": round((turned.stretch_angle + turned.rotation) % 180, 10) if frame.octaves else 0,
        "StretchAmount": frame.octaves,
        "ImagPointsUp": int(not frame.mirror),
    }


def _formula(program: Program) -> dict[str, Any]:
    if (kind := type_of(program)) is not None:
        return {"FractalType": kind, "Power": program.power, "UseHybridFormula": 0}
    try:
        return {"FractalType": 0, "Power": 2, "UseHybridFormula": 1, "HybridFormula": write_hybrid(program.steps)}
    except ValueError as error:
        raise RefusedError("formula", str(error)) from None


def _colors(coloring: Coloring, inside: bytes) -> dict[str, Any]:
    method, period, offset = SQUARE_ROOT, float(_ROOTS_IN_A_CYCLE), coloring.offset
    if curve := coloring.curve:
        method, period = STANDARD, curve[-1] - curve[0]
        offset -= curve[0] / period
    elif isinstance(coloring.mapping, float):
        method, period = STANDARD, coloring.mapping
    return {
        "Colors": _blue_first(coloring.palette),
        "InteriorColor": _blue_first(inside[:3]),
        "ColorMethod": method,
        "IterDiv": period / COLOR_STEPS,
        "ColorOffset": round(offset * COLOR_STEPS) % COLOR_STEPS,
        "Smooth": 1,
        "Slopes": int(coloring.shading == "relief"),
        "SlopeRatio": math.ceil(coloring.shading_strength * FULL_SLOPE_RATIO),
        "SlopeAngle": round(180 - coloring.light_angle) % 360,
    }


def _blue_first(colors: bytes) -> str:
    return "".join(f"{blue},{green},{red}," for red, green, blue in zip(*(colors[i::3] for i in range(3)), strict=True))
