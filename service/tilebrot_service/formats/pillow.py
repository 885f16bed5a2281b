"""Pictures that Pillow saves: JPEG, WebP, and any that is retouched after rendering."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

from PIL import Image
from PIL.ExifTags import Base as Tag

from tilebrot_gpu.job import Strides
from tilebrot_service.aside import in_process, on_thread
from tilebrot_service.formats.labels import Label, srgb_profile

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
_INCH = 2  # as EXIF numbers units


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

    async def assemble(self, bands: list[bytes], label: Label | None = None) -> list[bytes]:
        compress = partial(self._compress, label.dpi if label else None)
        return [await (in_process(compress, bands) if self._large_webp else on_thread(lambda: compress(bands)))]

    def _compress(self, dpi: float | None, bands: list[bytes]) -> bytes:
        picture = Image.frombuffer(self._mode, self._size, b"".join(bands), "raw", self._mode, 0, 1)
        bands.clear()
        if self._retouch:
            picture = self._retouch(picture)
        options = self._options | (_resolution(self._format, dpi) if dpi else {})
        if picture.mode.startswith("RGB"):  # the profile does not suit greys
            options["icc_profile"] = srgb_profile()
        file = io.BytesIO()
        picture.save(file, self._format, **options)
        return file.getvalue()


def _resolution(format: str, dpi: float) -> dict[str, Any]:
    if format != "webp":
        return {"dpi": (dpi, dpi)}
    exif = Image.Exif()  # WebP has no field of its own
    exif.update({Tag.XResolution: dpi, Tag.YResolution: dpi, Tag.ResolutionUnit: _INCH})
    return {"exif": exif}
