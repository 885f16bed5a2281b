"""Launch ranges, kept for the shapes that were asked for last."""

from functools import lru_cache


@lru_cache(maxsize=256)
def global_size(columns: int, rows: int, block: tuple[int, int], local_size: tuple[int, int]) -> tuple[int, int]:
    """The work-items across and down that cover the samples in whole work-groups. The kernels ignore the surplus."""
    across, down = (
        -(-samples // (each * group)) * group
        for samples, each, group in zip((columns, rows), block, local_size, strict=True)
    )
    return across, down
