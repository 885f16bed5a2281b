"""The deep loop for plain powers, whose skips come with the orbit."""

from collections.abc import Sequence

import pyopencl as cl

from tilebrot_gpu.deep.orbit import ORDER, WIDEST
from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.job import Formula
from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.structs import Struct
from tilebrot_gpu.worker.loop import Hardware
from tilebrot_gpu.worker.orbit_loop import OrbitLoop, edges_of, nucleus_of

# NVIDIA would take about 120 registers for the sake of rare branches, which leaves too few warps to hide loads.
MOST_REGISTERS, MOST_WITH_A_DERIVATIVE = 64, 80

REFERENCE = Struct("perturbed_scene.h", "Reference")


class PerturbedLoop(OrbitLoop):
    state_bytes = 104

    def __init__(self, variant: Variant, hardware: Hardware) -> None:
        super().__init__(variant, hardware)
        self.source = "perturbed.cl" if hardware.vector_width else "perturbed_single.cl"
        registers = MOST_WITH_A_DERIVATIVE if variant.derivative else MOST_REGISTERS
        self.macros = {**self.macros, "ORDER": ORDER, "WIDEST": WIDEST, "MOST_REGISTERS": registers}

    def upload(self, queue: cl.CommandQueue, reference: Reference, formula: Formula) -> Sequence[object]:
        tables = [stored.load() for stored in reference.orbits]
        # The device has the orbit of 0 first, and then the one that a Julia job starts on.
        edges = edges_of(reference, tables, formula)[::-1]
        points, skips = ([each[name] for each in reversed(tables)] for name in ("points", "skips"))
        start = len(points[0]) if formula.julia else 0
        if formula.julia:
            points[1] = points[1].copy()
            points[1]["skips"] += len(skips[0])
            edges[1]["index"] += start
        header = REFERENCE.pack(
            edges=sum(map(len, edges)),
            home_end=len(points[0]) - 2,
            start=start,
            end=start + len(points[-1]) - 2,
            capped=any(stored.ending == "capped" for stored in reference.orbits),
            peak=max(each["peak"][0] for each in tables),
            nucleus=nucleus_of(reference, formula),
        )
        return self.buffer(queue, *points), self.buffer(queue, *skips), self.buffer(queue, *edges), header
