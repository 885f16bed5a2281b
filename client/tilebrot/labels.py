"""How a picture says what it shows, and in which colours. The service labels its own files with these too."""

import json
from collections.abc import Mapping
from functools import cache

REQUEST_KEYWORD = "Tilebrot"
REQUEST_VERSION = 1

_PROFILE_DATE = slice(24, 36)


def request_document(request: Mapping[str, object]) -> str:
    """What a file keeps under REQUEST_KEYWORD, by which it can be opened as a place."""
    return json.dumps({"version": REQUEST_VERSION, "request": request}, separators=(",", ":"))


@cache
def srgb_profile() -> bytes:
    """An ICC profile. It is given a fixed date, so that a picture has the same bytes whenever it is made."""
    from PIL import ImageCms

    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    profile[_PROFILE_DATE] = b"".join(part.to_bytes(2) for part in (2000, 1, 1, 0, 0, 0))
    return bytes(profile)
