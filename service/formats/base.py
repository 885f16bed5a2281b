from typing import Any, Protocol

from gpu.job import Scanlines, Strides


class Encoder(Protocol):
    """Turns the bands of a render into the parts of a file. One encoder serves any number of renders at once."""

    @property
    def packing(self) -> Strides | Scanlines:
        """The form in which the device is to write the bands."""

    @property
    def peak_bytes(self) -> int:
        """The most memory that one render takes on its way."""

    def encode_band(self, band: memoryview) -> Any:
        """Called for each band, in any order and on any thread. It keeps no reference to the band."""

    async def assemble(self, bands: list[Any]) -> list[bytes]: ...
