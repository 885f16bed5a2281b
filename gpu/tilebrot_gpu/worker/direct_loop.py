"""The direct loop's shape on each kind of hardware."""

from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.worker.loop import Hardware, Loop


class DirectLoop(Loop):
    source = "direct.cl"

    def __init__(self, variant: Variant, hardware: Hardware) -> None:
        if not hardware.vector_width:
            lanes, groups, burst, self.block = 1, 1, 16 if hardware.pairs else 32, (1, 1)
        else:
            # Four groups spill some of AVX2's registers, and are the fastest there all the same.
            plain = variant.program.power == 2 and not variant.derivative
            lanes, groups, burst, self.block = 8, 1 if hardware.pairs else 4 if plain else 2, 16, (64, 32)
        self.macros = {
            "LANES": lanes,
            "GROUPS": groups,
            "BURST": 1 if variant.may_return else burst,
            "BLOCK_COLUMNS": self.block[0],
            "BLOCK_ROWS": self.block[1],
        }
        self.state_bytes = 32 + (8 if hardware.pairs else 16) * variant.derivative
        self.cost = (variant.program.power.bit_length() - 1) * (1 + 2 * variant.derivative) * (1 + 7 * hardware.pairs)
