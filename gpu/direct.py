"""The direct loop's shape on each kind of hardware."""

from gpu.loop import Hardware, Loop, Variant


class DirectLoop(Loop):
    source = "direct.cl"

    def __init__(self, variant: Variant, hardware: Hardware) -> None:
        if not hardware.vector_width:
            lanes, groups, burst, self.block = 1, 1, 16 if hardware.pairs else 64, (1, 1)
        else:
            # About as many vectors in flight as the registers hold. AVX-512 has four times the room of AVX2.
            lanes, plain = 8, variant.power == 2 and not variant.derivative
            groups = 1 if hardware.pairs else 2 if not plain else 4 if hardware.vector_width >= 8 else 3
            burst, self.block = 16, (64, 32)
        self.macros = {
            "LANES": lanes,
            "GROUPS": groups,
            "BURST": 1 if variant.may_return else burst,
            "BLOCK_COLUMNS": self.block[0],
            "BLOCK_ROWS": self.block[1],
        }
        self.state_bytes = 32 + (8 if hardware.pairs else 16) * variant.derivative
        self.cost = (variant.power.bit_length() - 1) * (1 + 2 * variant.derivative) * (1 + 7 * hardware.pairs)
