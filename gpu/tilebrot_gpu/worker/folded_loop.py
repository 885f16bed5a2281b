"""The deep loop for formulas with folds: its orbits on the device, where their linear skips are built."""

from collections.abc import Sequence

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.job import Formula
from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.structs import Struct
from tilebrot_gpu.worker.loop import Hardware
from tilebrot_gpu.worker.orbit_loop import OrbitLoop, check_fits, edges_of, nucleus_of

ORBIT = Struct("folded_orbit.h", "FoldedOrbit").dtype
SKIP_BYTES = Struct("folded_orbit.h", "LinearSkip").size

LEAST_LEAF_BITS = 2  # a skip costs about three single steps, so the shortest takes four
LEAF_COUNT_BITS = 18  # an orbit that would have more leaves gets longer ones
BUILD_GROUP = 64


class FoldedLoop(OrbitLoop):
    source = "folded.cl"
    helper_sources = ("folded_skips.cl",)
    state_bytes = 112

    def __init__(self, variant: Variant, hardware: Hardware) -> None:
        super().__init__(variant, hardware)
        self._phases = len(variant.program.steps)

    def upload(self, queue: cl.CommandQueue, reference: Reference, formula: Formula) -> Sequence[object]:
        # The kernel numbers the orbits of 0 by their phases, and so wants a Julia job's first orbit last.
        order = np.roll(np.arange(len(reference.orbits)), self._phases)
        tables = [stored.load() for stored in reference.orbits]
        edges = edges_of(reference, tables, formula)
        parts, edges = [tables[each]["parts"] for each in order], [edges[each] for each in order]
        orbits, skip_count = _lay_out([len(each) for each in parts], [len(each) for each in edges])
        check_fits(queue, skip_count * SKIP_BYTES)

        points, layout = self.buffer(queue, *(each.ravel() for each in parts)), self.buffer(queue, orbits)
        skips = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, max(skip_count, 1) * SKIP_BYTES)
        build, group = cl.Kernel(self.helpers[0], "build_skips"), min(BUILD_GROUP, queue.device.max_work_group_size)
        for level in range(orbits["levels"].max()):
            build.set_args(points, skips, layout, np.float32(formula.escape_radius), np.int32(level))
            leaves = ((orbits["end"] >> orbits["leaf_bits"]).max() >> level) + 1
            cl.enqueue_nd_range_kernel(queue, build, (-(-int(leaves) // group) * group, len(orbits)), (group, 1))
        return points, skips, self.buffer(queue, *edges), layout, np.float32(nucleus_of(reference, formula))


def _lay_out(points: Sequence[int], edges: Sequence[int]) -> tuple[NDArray[np.void], int]:
    """Where orbits with so many points and edges lie in the device's arrays, and how many skips they have in all."""
    orbits, skips = np.zeros(len(points), ORBIT), 0
    for number, count in enumerate(points):
        steps = max(count - 2, 0)  # the step from index 0 is never skipped
        leaf_bits = max(LEAST_LEAF_BITS, steps.bit_length() - LEAF_COUNT_BITS)
        last_leaf = (steps - 1) >> leaf_bits
        levels = last_leaf.bit_length() + 1 if steps else 0
        orbits[number] = sum(points[:number]), count - 1, skips, sum(edges[:number]), edges[number], leaf_bits, levels
        skips += levels + 2 * last_leaf - last_leaf.bit_count() if steps else 0
    return orbits, skips
