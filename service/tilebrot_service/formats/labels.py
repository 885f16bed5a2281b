"""What a file says about itself, beside its pixels."""

import json
from functools import cache
from typing import Any, NamedTuple

REQUEST_KEYWORD = "Tilebrot"
REQUEST_VERSION = 1

_PROFILE_DATE = slice(24, 36)


class Label(NamedTuple):
    request: dict[str, Any]  # a body for /v1/render that makes the file again
    kfr: str | None = None  # its place, for other programs

    @property
    def text(self) -> str:
        """What the file keeps under REQUEST_KEYWORD, by which it can be opened as a place."""
        return json.dumps({"version": REQUEST_VERSION, "request": self.request}, separators=(",", ":"))

    @property
    def dpi(self) -> float | None:
        return self.request.get("dpi")


@cache
def srgb_profile() -> bytes:
    """An ICC profile. It is given a fixed date, so that a picture has the same bytes whenever it is made."""
    from PIL import ImageCms

    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    profile[_PROFILE_DATE] = b"".join(part.to_bytes(2) for part in (2000, 1, 1, 0, 0, 0))
    return bytes(profile)
