"""Results that hold numbers: npy of any size, and EXR."""

import io

import numpy as np

from tilebrot.arrays import ArrayRender, Piece
from tilebrot.parts import Request, without
from tilebrot.posters.draft import Draft, Made
from tilebrot.posters.pieces import LEAST_PIECES, remaining
from tilebrot.renderer import Renderer
from tilebrot.spool import Spool

_LEAST_PIECE_PIXELS = 2**15


def make_npy(renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    render = ArrayRender(renderer, request)
    shape, dtype = render.layout()
    spool.begin(without(request, "device"))
    render.pin(spool.settle("pinned", render.settle), dtype)
    pixels = min(render.piece_pixels(dtype), max(render.whole.pixels // LEAST_PIECES, _LEAST_PIECE_PIXELS))
    pieces = render.pieces(spool.settle("piece", lambda: pixels))

    def make(piece: Piece) -> Made:
        channels = shape[-1:] if render.colors else ()
        part = np.empty((len(piece.matrices), piece.window.rows, piece.window.columns, *channels), dtype)
        render.fill(part, piece)
        return Made(part.reshape(-1).view(np.uint8).data)

    np.lib.format.write_array_header_1_0(
        head := io.BytesIO(), {"descr": dtype.str, "fortran_order": False, "shape": shape}
    )
    with Draft.open(spool, head.getvalue()) as draft:
        for made in remaining(make, pieces, render.whole.pixels, spool, renderer.sender.jobs, quiet):
            draft.add(made)
    spool.publish()


def make_exr(renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    """The service writes the whole file, so it has the limits of one render."""
    spool.begin(without(request, "device"))
    content = renderer.send(request | {"format": "exr"}).content
    spool.publish(lambda path: path.write_bytes(content))
