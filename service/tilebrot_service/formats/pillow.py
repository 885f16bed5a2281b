"""Pictures that Pillow saves: JPEG, WebP, and any that is retouched after rendering."""

import io
from collections.abc import Callable
from typing import Any

from PIL import Image

from tilebrot_gpu.job import Strides
from tilebrot_service.aside import in_process, on_thread

LONGEST_SIDES = {"jpeg": 65_500, "webp": 16_383}

# Filaments are one pixel wide, so JPEG keeps its colour at full resolution.
_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"quality": 90, "subsampling": "4:4:4"},
    "webp": {"quality": 90, "method": 1},
    "png": {"compress_level": 1},
}
# WebP has 512 KiB for the modes of all its blocks. Its quickest methods take no care of that, and noise overflows it at
# about twice this size. Such a picture also takes seconds to encode.
_LARGE_WEBP_PIXELS = 2**23
_CAREFUL_WEBP = {"method": 2}


class PillowEncoder:
    def __init__(
        self,
        format: str,
        rows: int,
        columns: int,
        transparent: bool,
        retouch: Callable[[Image.Image], Image.Image] | None = None,
    ) -> None:
        self.packing = Strides(4 * columns, 4 * columns * rows)
        self.peak_bytes = self.packing.matrix_bytes * (2 if format == "jpeg" and not retouch else 4)
        self._format = format
        self._size = columns, rows
        self._mode = "RGBA" if transparent and format != "jpeg" else "RGBX"
        self._retouch = retouch
        self._large_webp = format == "webp" and rows * columns > _LARGE_WEBP_PIXELS
        self._options = _OPTIONS[format] | (_CAREFUL_WEBP if self._large_webp else {})

    def begin(self) -> Callable[[memoryview], bytes]:
        return bytes

    async def assemble(self, bands: list[bytes]) -> list[bytes]:
        if self._large_webp:
            return [await in_process(self._compress, bands)]
        return [await on_thread(lambda: self._compress(bands))]

    def _compress(self, bands: list[bytes]) -> bytes:
        picture = Image.frombuffer(self._mode, self._size, b"".join(bands), "raw", self._mode, 0, 1)
        bands.clear()
        if self._retouch:
            picture = self._retouch(picture)
        file = io.BytesIO()
        picture.save(file, self._format, **self._options)
        return file.getvalue()
