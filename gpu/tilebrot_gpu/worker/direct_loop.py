"""The direct loop's shape on each kind of hardware."""

from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.worker.loop import Hardware, Loop


class DirectLoop(Loop):
    source = "direct.cl"

    def __init__(self, variant: Variant, hardware: Hardware) -> None:
        program = variant.program
        if not hardware.vector_width:
            lanes, groups, steps, self.block = 1, 1, 16 if hardware.pairs else 32, (1, 1)
        else:
            # Four groups spill some of AVX2's registers, and are the fastest there all the same.
            light = program.power == 2 and not variant.derivative and len(program.steps) <= 4
            lanes, groups, steps, self.block = 8, 1 if hardware.pairs else 4 if light else 2, 16, (64, 32)
        self.macros = {
            "LANES": lanes,
            "GROUPS": groups,
            "BURST": max(steps >> (len(program.steps) - 1).bit_length(), 1),  # in cycles, and a power of two
            "MAY_RETURN": variant.may_return,
            "BLOCK_COLUMNS": self.block[0],
            "BLOCK_ROWS": self.block[1],
        }
        derivative_bytes = 32 if not program.plain else 8 if hardware.pairs else 16
        self.state_bytes = 32 + derivative_bytes * variant.derivative
        derivative_cost = (2 if program.plain else 4) * variant.derivative
        self.cost = program.multiplications * (1 + derivative_cost) * (1 + 7 * hardware.pairs)
