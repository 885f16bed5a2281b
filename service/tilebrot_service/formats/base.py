from collections.abc import Callable, Sequence
from typing import Any, Protocol

from tilebrot_gpu.job import Packing
from tilebrot_service.formats.labels import Label

Parts = Sequence[bytes | memoryview]


class Encoder(Protocol):
    """Turns the bands of a render into the parts of a file. One encoder serves any number of renders at once."""

    @property
    def packing(self) -> Packing:
        """The form in which the device is to write the bands."""

    @property
    def peak_bytes(self) -> int:
        """The most memory that one render takes on its way."""

    def begin(self) -> Callable[[memoryview], Any]:
        """The function for one render's bands, which come in any order, on any thread, and are only lent to it."""

    async def assemble(self, bands: list[Any], label: Label | None = None) -> Parts: ...
