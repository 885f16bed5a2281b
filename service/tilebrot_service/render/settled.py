"""The request that gives a picture again, which files and pyramid ids carry."""

from typing import Any, TypeVar

from tilebrot_gpu.job import Summary
from tilebrot_service.palettes import DEFAULT_PALETTE, portable_palette
from tilebrot_service.schemas.render import RenderFields

Fields = TypeVar("Fields", bound=RenderFields)

OF_THE_MACHINE = frozenset({"device", "localSize"})


def settled(asked: Fields, summary: Summary | None, *, one_view: bool = True) -> Fields:
    """`asked` with nothing left to a default that may change, or to a look at the picture.

    A limit suits only the view that it was found for, so a request that goes on to other views keeps `auto`.
    """
    fields: dict[str, Any] = {"palette": portable_palette(asked.palette or DEFAULT_PALETTE)}
    if summary and (summary.color_period is not None or summary.color_curve is not None):
        fields |= {"color_period": summary.color_period, "color_curve": summary.color_curve or None}
    if summary and one_view:
        fields["max_iterations"] = summary.max_iterations
    return asked.model_copy(update=fields)


def portable_request(asked: RenderFields, summary: Summary) -> dict[str, Any]:
    """For a file of one matrix: the settled request as JSON, less what belongs to this machine."""
    fields = settled(asked, summary).as_json()
    fields.pop("tileSize", None)  # it would keep the request from other formats
    return {
        name: value[0] if isinstance(value, list) else value
        for name, value in fields.items()
        if name not in OF_THE_MACHINE
    }
