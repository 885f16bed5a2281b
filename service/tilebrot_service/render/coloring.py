"""The rules for a request's colours."""

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Coloring, ColorMapping, Record, Value
from tilebrot_service.palettes import DEFAULT_PALETTE, resolve_palette
from tilebrot_service.schemas.render import RenderFields


def coloring_of(fields: RenderFields, value: Value | Record, tile: bool) -> Coloring | None:
    try:
        palette = resolve_palette(DEFAULT_PALETTE if fields.palette is None else fields.palette)
    except ValueError as error:
        raise RefusedError("palette", str(error)) from None
    mapping = _color_mapping(fields, tile)
    if value == "color":
        light = fields.light_angle % 360, fields.shading_strength
        return Coloring(palette, mapping, fields.color_offset % 1, fields.shading, fields.antialias, *light)
    if fields.antialias > 1:
        raise RefusedError("antialias", "averages colours only; for numbers leave it out, or ask for more pixels")
    return None


def _color_mapping(fields: RenderFields, tile: bool) -> ColorMapping:
    if fields.color_period and fields.color_curve:
        raise RefusedError("colorCurve", "takes the place of colorPeriod; give only one of them")
    mapping = fields.color_period or fields.color_curve
    if tile and isinstance(mapping, str):
        instead = "X-Color-Period as colorPeriod" if mapping == "fit" else "X-Color-Curve as colorCurve"
        field = "colorPeriod" if fields.color_period else "colorCurve"
        raise RefusedError(field, f"{mapping} would leave seams between tiles; send a render's {instead} instead")
    return mapping
