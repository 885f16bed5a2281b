"""The direct loop's shape on each kind of hardware."""

from tilebrot_gpu.protocol.piece_structs import CPU_BLOCK
from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.worker.loop import Hardware, Loop

VECTOR_LANES = 8
ORBIT_BYTES = 32  # of a State in direct.cl: z, and the mark that it is compared with
PAIRS_COST = 8  # of a step, against one in doubles


class DirectLoop(Loop):
    source = "direct.cl"

    def __init__(self, variant: Variant, hardware: Hardware) -> None:
        program = variant.program
        if not hardware.vector_width:
            lanes, groups, self.block = 1, 1, (1, 1)
        else:
            # Four groups spill some of AVX2's registers, and are the fastest there all the same.
            light = program.power == 2 and not variant.derivative and len(program.steps) <= 4
            lanes, groups, self.block = VECTOR_LANES, 1 if hardware.pairs else 4 if light else 2, CPU_BLOCK
        steps = 16 if hardware.vector_width or hardware.pairs else 32  # between two tests for an escape
        self.macros = {
            "LANES": lanes,
            "GROUPS": groups,
            "BURST": max(steps >> (len(program.steps) - 1).bit_length(), 1),  # in cycles, and a power of two
            "MAY_RETURN": variant.may_return,
            "BLOCK_COLUMNS": self.block[0],
            "BLOCK_ROWS": self.block[1],
        }
        # A plain power's derivative is one complex number of the hardware's own type; with folds it is a 2 x 2 matrix.
        derivative_bytes = 32 if not program.plain else 8 if hardware.pairs else 16
        self.state_bytes = ORBIT_BYTES + derivative_bytes * variant.derivative
        derivative_cost = (2 if program.plain else 4) * variant.derivative
        self.cost = program.multiplications * (1 + derivative_cost) * (PAIRS_COST if hardware.pairs else 1)
