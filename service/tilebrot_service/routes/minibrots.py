"""The search for a minibrot in a view."""

import math
from typing import Annotated

from fastapi import APIRouter, Request, Response
from gmpy2 import mpq
from pydantic import Field

from tilebrot_gpu.deep.minibrots import SEARCH_BYTES, Minibrot
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import MAX_ITERATIONS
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


class FoundMinibrot(Reply):
    period: int
    region: MinibrotRegion
    formula: str | None = Field(None, description="If one was given, so that the answer opens as a place in its set")
    power: int | None = Field(None, description="Likewise")


@router.post(
    "/v1/minibrots",
    summary="Find the minibrot of lowest period in a region",
    response_model_exclude_none=True,
    openapi_extra=json_body(MinibrotQuery, {"On the antenna": {"region": {"re": "-1.75", "im": "0", "span": "0.1"}}}),
)
async def find_minibrot(request: Request, response: Response) -> FoundMinibrot:
    """A minibrot is in the region if its nucleus is. The discs that bud from a larger one count too.

    A region with none gets 404.
    """
    service = service_of(request)
    query = await read_json(request, MinibrotQuery)
    if query.julia_re is not None or query.julia_im is not None:
        raise RefusedError("juliaRe", "a Julia set holds no minibrots; leave out juliaRe and juliaIm")
    if not (program := program_of(query.formula, query.power)).plain:
        raise RefusedError("formula", "minibrots are found only for z^n + c")
    rows, columns = (query.descriptor.rows, query.descriptor.columns) if query.descriptor else (1, 1)
    view = query.region.view(rows, columns)
    hold_bytes(request, SEARCH_BYTES)
    async with deadline(service.settings.deadline_seconds, "ask for a lower maxPeriod"):
        found = await service.pool.references.find_minibrot(view, rows, columns, program.power, query.max_period)
    if not found:
        raise ProblemError(404, f"No minibrot of period up to {query.max_period:,} has its nucleus in the region")
    response.raw_headers += timing_headers(request.scope["started"], None)
    given = query.model_dump(include={"formula", "power"}, exclude_unset=True)
    return FoundMinibrot(period=found.period, region=_frame(found), **given)


def _frame(minibrot: Minibrot) -> MinibrotRegion:
    """The size is an estimate, so the span gets three digits. The nucleus gets enough to be computed with."""
    decade, fraction = divmod(math.log10(WHOLE_SET_SPAN) + minibrot.size * math.log10(2), 1)
    span = round(10 ** (fraction + 2)) * mpq(10) ** int(decade - 2)
    re, im = (format_coordinate(part, span / 10**10) for part in (minibrot.re, minibrot.im))
    return MinibrotRegion(re=re, im=im, span=format_exact(span))
