"""What all kinds of poster share: beginning a job, and doing the pieces that remain."""

import itertools
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from tilebrot.parts import Request, without
from tilebrot.renderer import Picture, Renderer
from tilebrot.spool import Spool
from tilebrot.steps import ahead, progress

LEAST_PIECES = 64  # so that even a small picture keeps a cluster busy, and a stop loses little


class Sized(Protocol):
    @property
    def pixels(self) -> int: ...


P = TypeVar("P", bound=Sized)
R = TypeVar("R")


def begin_picture(renderer: Renderer, request: Request, spool: Spool) -> Picture:
    """Starts or resumes a job, and gives its picture with the open fields settled."""
    checked = renderer.check(request)
    spool.begin(without(checked.request, "device"))
    return checked.settled(spool.settle("pinned", lambda: renderer.settle(request)))


def remaining(
    make: Callable[[P], R], pieces: Iterator[P], pixels: int, spool: Spool, threads: int, quiet: bool
) -> Iterator[R]:
    """Makes the pieces for which the spool has no step yet, and gives them in order. Together all have `pixels`."""
    done = sum(piece.pixels for piece in itertools.islice(pieces, spool.steps_done))
    with progress(spool.result.name, "px", pixels, done, quiet) as bar:
        for piece, made in ahead(lambda piece: (piece, make(piece)), pieces, threads):
            yield made
            bar.update(piece.pixels)
