"""Joins the small matrices of a batch into pieces, since a piece for each would cost more than iterating it."""

from itertools import groupby, islice

from tilebrot_gpu.host.bands import BAND_BYTES, PIECE_SAMPLES
from tilebrot_gpu.host.drawing import Place
from tilebrot_gpu.job import Auto, RenderJob, Strides
from tilebrot_gpu.protocol.messages import MOST_MATRICES
from tilebrot_gpu.protocol.variant import variant_of

BLOCK_COLUMNS, BLOCK_ROWS = 64, 32  # a CPU keeps its samples' states in whole blocks of this size


def bundled(job: RenderJob, places: list[Place]) -> list[Place]:
    """The same output from fewer places. Only neighbours that need the same kernel and no reference are joined."""
    one_band_each, cut = len(places) == len(job.views) > 1, places[0].cut
    if (
        not (one_band_each and isinstance(job.packing, Strides))
        or cut.zeros_after
        or isinstance(job.max_iterations, Auto)
    ):
        return places
    blocks = -(-cut.samples.columns // BLOCK_COLUMNS) * -(-cut.samples.rows // BLOCK_ROWS)
    fitting = min(PIECE_SAMPLES // (blocks * BLOCK_COLUMNS * BLOCK_ROWS), BAND_BYTES // cut.band_bytes, MOST_MATRICES)
    joined: list[Place] = []
    for variant, alike in groupby(places, lambda place: variant_of(place.matrix.formula, place.matrix.deep, False)):
        while bundle := list(islice(alike, 1 if variant.perturbed else max(fitting, 1))):
            joined.append(bundle[0]._replace(followers=tuple(bundle[1:])))
    return joined
