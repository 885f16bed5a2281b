"""What a render gives."""

import io
import math
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tilebrot import png
from tilebrot.errors import Error
from tilebrot.labels import srgb_profile
from tilebrot.parts import batch_length

_LOSSY = {".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
_PREVIEW_SIDE = 1024
_PREVIEW_MATRICES = 64


@dataclass(frozen=True, eq=False)
class Result:
    array: NDArray[Any] = field(repr=False)
    """The axes are the matrices of a batch, the rows, the columns, and for colours 3 channels or with alpha 4."""
    request: dict[str, Any] = field(repr=False)
    """The body that makes it again, with `auto`, `fit` and `equalize` settled."""
    undecided_pixels: int
    """Those that reached the limit and were not shown to be inside."""
    _sample: bytes = field(repr=False)  # for colours, a PNG from the service that has their tags

    def __repr__(self) -> str:
        return f"<tilebrot.Result {self.array.shape} {self.array.dtype}, limit {self.request['maxIterations']}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype, copy=copy)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an .npy, or one picture as .png, .tif, .jpg or .webp. Like NumPy, it replaces a file of that name."""
        path = Path(path)
        suffix = path.suffix.lower()
        if suffix not in (".npy", ".png", ".tif", ".tiff", *_LOSSY):
            raise Error(f"the name {path} must end in .npy, .png, .tif, .jpg or .webp")
        if suffix != ".npy" and (not self._sample or batch_length(self.request)):
            raise Error(f"{suffix} holds one picture in colour; save numbers or a batch as .npy")
        # By way of another name, since the array may be a map of that very file.
        draft = path.with_name(f".{secrets.token_hex(8)}{suffix}")
        try:
            with draft.open("xb") as file:
                self._write(file, suffix)
            draft.replace(path)
        except (OSError, ValueError) as error:
            raise Error(f"{path}: {getattr(error, 'strerror', None) or error}") from error
        finally:
            draft.unlink(missing_ok=True)

    def _write(self, file: IO[bytes], suffix: str) -> None:
        if suffix == ".npy":
            np.save(file, self.array)
        elif suffix == ".png":
            file.writelines(png.encode(self.array, self._sample, self.request))
        else:
            from PIL import Image

            from tilebrot import tiff

            picture = Image.fromarray(self.array[..., :3] if _LOSSY.get(suffix) == "JPEG" else self.array)
            if suffix in _LOSSY:
                dpi = {"dpi": (float(self.request["dpi"]),) * 2} if "dpi" in self.request else {}
                picture.save(file, _LOSSY[suffix], quality=90, subsampling=0, icc_profile=srgb_profile(), **dpi)
            else:
                picture.save(file, "TIFF", compression="tiff_adobe_deflate", tiffinfo=tiff.own_tags(self.request))

    def _repr_png_(self) -> bytes:
        """For notebooks: the first matrices side by side, with numbers as greys in the order of their size."""
        from PIL import Image

        matrices = self.array[:_PREVIEW_MATRICES] if batch_length(self.request) else self.array[np.newaxis]
        across = math.ceil(math.sqrt(len(matrices)))
        stride = math.ceil(across * max(matrices.shape[1:3]) / _PREVIEW_SIDE)
        small = matrices[:, ::stride, ::stride]
        pictures = [Image.fromarray(each) for each in (small if self._sample else _greys(small))]
        width, height = pictures[0].size
        sheet = Image.new(pictures[0].mode, (across * width, math.ceil(len(pictures) / across) * height))
        for number, picture in enumerate(pictures):
            sheet.paste(picture, (number % across * width, number // across * height))
        sheet.save(file := io.BytesIO(), "PNG")
        return file.getvalue()


def _greys(numbers: NDArray[Any]) -> NDArray[np.uint8]:
    ranks = np.searchsorted(np.sort(numbers, axis=None), numbers)
    return np.asarray(255 - ranks * 255 // max(1, ranks.max()), np.uint8)
