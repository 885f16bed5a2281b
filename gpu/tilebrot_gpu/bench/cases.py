"""Aparapi's benchmarks, and a view with no interior."""

from typing import NamedTuple

from gmpy2 import mpq

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.job import Formula, RenderJob, Strides
from tilebrot_gpu.view import View


class Case(NamedTuple):
    name: str
    side: int
    limit: int
    repeats: int = 1
    local_size: tuple[int, int] | None = None
    re: float = 0.0
    im: float = 0.0
    span: float = 4.0

    def job(self, device: Device) -> RenderJob:
        spacing = mpq(self.span) / self.side
        return RenderJob(
            views=(View(mpq(self.re), mpq(self.im), spacing, spacing),),
            rows=self.side,
            columns=self.side,
            value="count",
            data_type="int32",
            packing=Strides(4 * self.side, 4 * self.side**2),
            max_iterations=self.limit,
            inside=self.limit.to_bytes(4, "little"),
            formula=Formula(escape_radius=2),
            device=device.key,
            local_size=self.local_size,
        )


LOCAL_SIZES = (2, 2), (4, 4), (4, 8), (8, 4), (8, 8), (10, 10), (4, 16), (16, 8), (16, 16)
CASES = (
    Case("outside", 1500, 20_000, re=-0.743643887037151, im=0.131825904205330, span=3e-8),
    Case("soft", 500, 100_000),
    Case("hard", 500, 1_000_000),
    Case("stress", 500, 10_000, repeats=100),
    *(Case("lsize", 900, 10_000, local_size=size) for size in LOCAL_SIZES),
)
