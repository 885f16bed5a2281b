"""Tiled TIFF, from tiles that the device has already deflated."""

import io
from collections.abc import Callable, Iterator
from typing import Literal

from tilebrot.png_chunks import ZLIB_HEAD, zlib_tail
from tilebrot_gpu.job import Tiles
from tilebrot_gpu.protocol.streams import Stream
from tilebrot_service.aside import on_thread
from tilebrot_service.formats.base import Parts
from tilebrot_service.formats.labels import Label, srgb_profile

DEFAULT_TILE_SIDE = 256
_MOST_IN_CLASSIC_TIFF = 2**31  # bytes of pixels, which noise may inflate


class TiffEncoder:
    def __init__(self, rows: int, columns: int, channels: Literal[3, 4], side: int) -> None:
        self.packing = Tiles(channels, side)
        self._shape = rows, columns, channels
        self._tile_bytes = side**2 * channels
        self.peak_bytes = 2 * -(-rows // side) * -(-columns // side) * self._tile_bytes

    def begin(self) -> Callable[[memoryview], Stream]:
        return _kept

    async def assemble(self, bands: list[Stream], label: Label | None = None) -> Parts:
        assert label
        return [await on_thread(lambda: self._write(bands, label))]

    def _write(self, bands: list[Stream], label: Label) -> memoryview:
        import tifffile  # few services are ever asked for a TIFF, and all should start quickly

        file = io.BytesIO()
        tifffile.imwrite(
            file,
            self._tiles(bands),
            bigtiff=self.peak_bytes > 2 * _MOST_IN_CLASSIC_TIFF,
            byteorder="<",
            shape=self._shape,
            dtype="uint8",
            photometric="rgb",
            extrasamples=["unassalpha"] if self.packing.channels == 4 else None,
            tile=(self.packing.side, self.packing.side),
            compression="zlib",
            predictor="horizontal",
            description=label.text,
            iccprofile=srgb_profile(),
            resolution=(label.dpi, label.dpi) if label.dpi else None,
            software=False,
            metadata=None,
        )
        return file.getbuffer()

    def _tiles(self, bands: list[Stream]) -> Iterator[bytes]:
        """With antialiasing, a tile may have several bands."""
        parts: list[Stream] = []
        for band in bands:
            parts.append(band)
            if sum(part.length for part in parts) == self._tile_bytes:
                tail = zlib_tail((part.adler, part.length) for part in parts)
                yield b"".join((ZLIB_HEAD, *(part.blocks for part in parts), tail))
                parts.clear()


def _kept(band: memoryview) -> Stream:
    blocks, adler, length = Stream.in_band(band)
    return Stream(bytes(blocks), adler, length)
