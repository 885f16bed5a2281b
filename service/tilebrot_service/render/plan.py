"""From a request's fields to a render job. The rules that relate one field to another are applied here."""

import hashlib
import importlib.metadata
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from tilebrot import png_chunks
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Caching, Formula, RenderJob, element_bytes
from tilebrot_gpu.version import renderer_version, source_digest
from tilebrot_gpu.view import View
from tilebrot_service import formats
from tilebrot_service.formats import MEDIA_TYPES
from tilebrot_service.formats.base import Encoder
from tilebrot_service.render.coloring import coloring_of
from tilebrot_service.render.encoders import check_format, default_format, encoder_for
from tilebrot_service.render.headers import Headers, descriptor_header, valid_area_header
from tilebrot_service.render.sizes import check_output, count_samples, valid_area_of, valid_size
from tilebrot_service.render.values import fillings, iteration_limit, value_and_type
from tilebrot_service.schemas.border import BorderFields
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.limits import DEFAULT_LIMITS, Limits
from tilebrot_service.schemas.render import Format, RenderFields, RenderRequest, program_of
from tilebrot_service.schemas.window import WindowFields

FEW_MATRICES = 16  # a longer batch is checked against the limits before all of it is read


class Plan(NamedTuple):
    """All of a render but where it lies, so that one plan serves every tile of a map."""

    template: RenderJob  # with no views
    format: Format
    encoder: Encoder
    samples: int
    headers: Headers  # those that are known before rendering
    digest: bytes  # of everything here that decides the answer

    @property
    def transparent(self) -> bool:
        return _transparent(self.template.inside, self.template.undecided, self.template.border.element)

    def job(self, *views: View, caching: Caching = "none") -> RenderJob:
        return self.template._replace(views=views, caching=caching)


def plan_request(request: RenderRequest, limits: Limits = DEFAULT_LIMITS) -> tuple[Plan, RenderJob]:
    batch = _batch_length({"region": request.region, "juliaRe": request.julia_re, "juliaIm": request.julia_im})
    plan = _plan_batch(request, batch, limits)
    rows, columns = valid_size(request.descriptor, plan.template.border)
    views = [region.view(rows, columns) for region in _listed(request.region)]
    job = plan.job(*views * ((batch or 1) // len(views)))
    if batch and (isinstance(request.julia_re, list) or isinstance(request.julia_im, list)):
        parts = _listed(request.julia_re, batch), _listed(request.julia_im, batch)
        job = job._replace(julia_constants=tuple(zip(*parts, strict=True)))
    return plan, job


def check_batch(body: object, limits: Limits) -> None:
    """Checks a long batch by its first matrix, so that one past a limit is refused before all the others are read."""
    if isinstance(body, dict):
        lists = {name: body[name] for name in ("region", "juliaRe", "juliaIm") if isinstance(body.get(name), list)}
        if max(map(len, lists.values()), default=0) > FEW_MATRICES:
            first = RenderRequest.read(body | {name: items[:1] for name, items in lists.items()}, limits)
            _plan_batch(first, _batch_length(lists), limits)


def _batch_length(fields: Mapping[str, object]) -> int | None:
    """None if no field is a list."""
    lengths = [(name, len(value)) for name, value in fields.items() if isinstance(value, list)]
    for (first, wanted), (name, length) in pairwise(lengths):
        if length != wanted:
            raise RefusedError(name, f"has {length:,} items, but {first} has {wanted:,}; give as many, or no list")
    return lengths[0][1] if lengths else None


def _listed(value: Any, length: int = 1) -> list[Any]:
    return value if isinstance(value, list) else [value] * length


def _plan_batch(request: RenderRequest, batch: int | None, limits: Limits) -> Plan:
    if request.tile_size and request.format != "tiff":
        raise RefusedError("tileSize", "is for the format tiff; the size of a render is in its descriptor")
    layout = request.descriptor, request.format, request.border
    return make_plan(request, *layout, limits, batch=batch, window=request.window, tiff_tile=request.tile_size)


def make_plan(
    fields: RenderFields,
    descriptor: Descriptor,
    format: Format | None,
    border: BorderFields | None,
    limits: Limits,
    *,
    batch: int | None = None,
    window: WindowFields | None = None,
    tile: bool = False,
    tiff_tile: int | None = None,
) -> Plan:
    """`batch` is the length of a request's lists. A `tile` must meet its neighbours with no seam."""
    matrices, whole, part = batch or 1, descriptor, window.within(descriptor) if window else None
    if part:
        descriptor = whole.model_copy(update={"rows": part.rows, "columns": part.columns})
    format = format or default_format(fields, descriptor)
    value, data_type = value_and_type(fields, descriptor, format)
    check_format(format, descriptor, matrices)
    samples = count_samples(descriptor, matrices, fields.antialias, limits, "window" if part else "descriptor")
    limit = iteration_limit(fields, value, data_type, limits, tile)
    inside, undecided, frame = fillings(fields, border, value, data_type, limit)
    valid_area = valid_area_of(whole, frame, part)

    strides = descriptor.strides(element_bytes(data_type))
    check_output(descriptor, matrices * strides.matrix_bytes, limits)
    transparent = _transparent(inside, undecided, frame.element)
    encoder = encoder_for(format, descriptor, data_type, strides, batch, transparent, tiff_tile)
    template = RenderJob(
        views=(),
        rows=whole.rows,
        columns=whole.columns,
        value=value,
        data_type=data_type,
        packing=encoder.packing,
        max_iterations=limit,
        inside=inside,
        formula=_formula(fields),
        coloring=coloring_of(fields, value, tile),
        border=frame,
        device=fields.device or None,
        local_size=fields.local_size,
        window=part,
        undecided=undecided,
    )

    headers = [(b"content-type", MEDIA_TYPES[format].encode())]
    if format == "raw":
        headers.append(descriptor_header(descriptor, matrices, data_type, strides))
    if border:
        headers.append(valid_area_header(valid_area.left, valid_area.top, valid_area.columns, valid_area.rows))
    digest = hashlib.blake2b(repr((_version(), headers, batch, template)).encode(), digest_size=16).digest()
    return Plan(template, format, encoder, samples, headers, digest)


@cache
def _version() -> str:
    """Of all that makes a picture's bytes: the kernels, the encoders and the libraries that they call."""
    libraries = map(importlib.metadata.version, ("tilebrot", "pillow"))
    encoders = (source_digest(Path(file).parent) for file in (formats.__file__, png_chunks.__file__))
    return " ".join((renderer_version(), *encoders, *libraries))


def _transparent(*colors: bytes | None) -> bool:
    return any(color[3:] != b"\xff" for color in colors if color)


def _formula(fields: RenderFields) -> Formula:
    re, im = _listed(fields.julia_re)[0], _listed(fields.julia_im)[0]
    if (re is None) != (im is None):
        raise RefusedError("juliaRe" if re is None else "juliaIm", "is required too: a Julia constant has two parts")
    return Formula(program_of(fields.formula, fields.power), None if re is None else (re, im), fields.escape_radius)
