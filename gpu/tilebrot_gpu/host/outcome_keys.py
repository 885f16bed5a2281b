"""The key under which a piece's outcomes are kept. It is the same in every process."""

import hashlib
from functools import lru_cache

from tilebrot_gpu.host.bands import Cut
from tilebrot_gpu.job import RenderJob
from tilebrot_gpu.outcomes import KEY_BYTES
from tilebrot_gpu.view import View


def outcomes_key(job: RenderJob, view: View, cut: Cut, device_model: object) -> bytes:
    return hashlib.blake2b(
        view.key, digest_size=KEY_BYTES, key=_layout_key(job.geometry, cut.samples, cut.origin, device_model)
    ).digest()


@lru_cache(maxsize=256)
def _layout_key(*parts: object) -> bytes:
    return hashlib.blake2b(repr(parts).encode()).digest()
