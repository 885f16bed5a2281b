"""The search for a minibrot in a view."""

import math
from typing import Annotated

from fastapi import APIRouter, Request, Response
from gmpy2 import mpq
from pydantic import Field

from tilebrot_gpu.deep.minibrots.nuclei import Nucleus
from tilebrot_gpu.deep.minibrots.search import SEARCH_BYTES
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import MAX_ITERATIONS
from tilebrot_gpu.view import MOST_STRETCH
from tilebrot_service.errors import ProblemError
from tilebrot_service.http.openapi import json_body
from tilebrot_service.http.requests import read_json
from tilebrot_service.http.state import hold_bytes, service_of
from tilebrot_service.render.deadlines import deadline
from tilebrot_service.render.headers import timing_headers
from tilebrot_service.schemas.base import Reply
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.numbers import WHOLE, format_coordinate, format_exact
from tilebrot_service.schemas.place import PlaceFields
from tilebrot_service.schemas.region import CenterRegion, EdgeRegion
from tilebrot_service.schemas.render import program_of

router = APIRouter(tags=["Places"])

WHOLE_SET_SPAN = 4


class MinibrotQuery(PlaceFields):
    """Colours and the like are taken, as a location has them, but change nothing."""

    descriptor: Descriptor | None = Field(
        None, description="Its rows and columns give the shape of a region with a centre, which is otherwise square"
    )
    max_period: Annotated[int, Field(ge=1, le=MAX_ITERATIONS), WHOLE] = Field(
        10_000_000, description="The search gives up past this period"
    )


class MinibrotRegion(Reply):
    re: str = Field(description="The real part of the nucleus")
    im: str = Field(description="The imaginary part of the nucleus")
    span: str = Field(description="Frames the minibrot as a span of 4 does the whole set")
    rotation: float | None = Field(None, description="As in the request")
    mirror: bool | None = Field(None, description="As in the request")
    stretch: float | None = Field(None, description="With stretchAngle, makes a folded minibrot look undistorted")
    stretch_angle: float | None = None


class FoundMinibrot(Reply):
    period: int
    region: MinibrotRegion
    formula: str | None = Field(None, description="If one was given, so that the answer opens as a place in its set")
    power: int | None = Field(None, description="Likewise")


@router.post(
    "/v1/minibrots",
    summary="Find a small copy of the set in a region",
    response_model_exclude_none=True,
    openapi_extra=json_body(MinibrotQuery, {"On the antenna": {"region": {"re": "-1.75", "im": "0", "span": "0.1"}}}),
)
async def find_minibrot(request: Request, response: Response) -> FoundMinibrot:
    """A minibrot is in the region if its nucleus is. Its period is the lowest that the search can find.

    A region with none gets 404.
    """
    service = service_of(request)
    query = await read_json(request, MinibrotQuery)
    if query.julia_re is not None or query.julia_im is not None:
        raise RefusedError("juliaRe", "a Julia set holds no minibrots; leave out juliaRe and juliaIm")
    program = program_of(query.formula, query.power)
    rows, columns = (query.descriptor.rows, query.descriptor.columns) if query.descriptor else (1, 1)
    view = query.region.view(rows, columns)
    hold_bytes(request, SEARCH_BYTES)
    async with deadline(service.settings.deadline_seconds, "ask for a lower maxPeriod"):
        found = await service.pool.references.find_minibrot(view, rows, columns, program, query.max_period)
    if not found:
        raise ProblemError(404, f"No minibrot of period up to {query.max_period:,} was found in the region")
    response.raw_headers += timing_headers(request.scope["started"], None)
    given = query.model_dump(include={"formula", "power"}, exclude_unset=True)
    return FoundMinibrot(period=found.period, region=_frame(found, query.region), **given)


def _frame(minibrot: Nucleus, asked: CenterRegion | EdgeRegion) -> MinibrotRegion:
    """The size is an estimate, so the span gets three digits. The nucleus gets enough to be computed with."""
    decade, fraction = divmod(math.log10(WHOLE_SET_SPAN) + minibrot.size * math.log10(2), 1)
    span = round(10 ** (fraction + 2)) * mpq(10) ** int(decade - 2)
    stretch = min(float(f"{minibrot.stretch:.9g}"), MOST_STRETCH)
    re, im = (format_coordinate(part, span / 10**10 / math.ceil(stretch)) for part in (minibrot.re, minibrot.im))
    region = MinibrotRegion(re=re, im=im, span=format_exact(span))
    if isinstance(asked, CenterRegion):
        region.rotation, region.mirror = asked.rotation or None, asked.mirror or None
    if stretch != 1:  # a stretch comes before the rotation, so its angle leaves that out
        region.stretch, region.stretch_angle = (
            stretch,
            round((minibrot.stretch_angle - (region.rotation or 0)) % 180, 12),
        )
    return region
