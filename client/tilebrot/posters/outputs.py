"""The kinds of file that a render can become, by the ending of their names."""

from collections.abc import Callable
from pathlib import Path

from tilebrot.errors import Error, refusal
from tilebrot.fields import with_plain_sizes
from tilebrot.own_service import LONGEST_SIDE
from tilebrot.parts import Request, Window, batch_length, without
from tilebrot.renderer import Renderer
from tilebrot.spool import Spool

Maker = Callable[[Renderer, Request, Spool, bool], None]


def maker_for(result: Path) -> Maker:
    """Each kind has libraries of its own, and a command loads only one kind's."""
    match result.suffix.lower():
        case ".png":
            from tilebrot.posters.pictures import make_png as make
        case ".tif" | ".tiff":
            from tilebrot.posters.pictures import make_tiff as make
        case ".npy":
            from tilebrot.posters.numbers import make_npy as make
        case ".exr":
            from tilebrot.posters.numbers import make_exr as make
        case ".dzi":
            from tilebrot.posters.deep_zoom import make_deep_zoom as make
        case ".pmtiles":
            from tilebrot.posters.pmtiles import make_pmtiles as make
        case _:
            raise Error(f"the name {result} must end in .png, .tif, .npy, .exr, .dzi or .pmtiles")
    return make


def whole_picture(request: Request, result: Path) -> Request:
    """The request as a maker takes it."""
    request = with_plain_sizes(without(request, "window", "format"))
    if max(Window.of(request)) > LONGEST_SIDE:
        raise refusal("descriptor", f"a side may have at most {LONGEST_SIDE:,} pixels")
    if batch_length(request) and result.suffix.lower() != ".npy":
        raise Error(f"{result.suffix} holds one picture; for a batch, write an .npy")
    return request
