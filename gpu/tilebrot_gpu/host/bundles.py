"""Joins the small matrices of a batch into pieces, since a piece for each would cost more than iterating it."""

from collections.abc import Iterator
from itertools import groupby, islice

from tilebrot_gpu.host.bands import BAND_BYTES, PIECE_SAMPLES, cuts_of
from tilebrot_gpu.host.drawing import Place
from tilebrot_gpu.job import Auto, RenderJob, Strides
from tilebrot_gpu.protocol.messages import MOST_MATRICES
from tilebrot_gpu.protocol.piece_structs import CPU_BLOCK
from tilebrot_gpu.protocol.variant import variant_of


def bundled(job: RenderJob, places: Iterator[Place]) -> Iterator[Place]:
    """The same output from fewer places. Only neighbours that need the same kernel and no reference are joined."""
    if len(job.views) == 1 or not isinstance(job.packing, Strides) or isinstance(job.max_iterations, Auto):
        return places
    cut, *more_bands = cuts_of(job).bands
    if more_bands or cut.zeros_after:
        return places
    across, down = CPU_BLOCK
    columns, rows = cut.samples.columns + -cut.samples.columns % across, cut.samples.rows + -cut.samples.rows % down
    fitting = min(PIECE_SAMPLES // (columns * rows), BAND_BYTES // cut.band_bytes, MOST_MATRICES)
    return _joined(places, max(fitting, 1))


def _joined(places: Iterator[Place], most: int) -> Iterator[Place]:
    for variant, alike in groupby(places, lambda place: variant_of(place.matrix.formula, place.matrix.deep, False)):
        while bundle := list(islice(alike, 1 if variant.perturbed else most)):
            yield bundle[0]._replace(followers=tuple(bundle[1:]))
