"""The file formats that a render can take."""

MEDIA_TYPES = {
    "png": "image/png",
    "jpeg": "image/jpeg",
    "webp": "image/webp",
    "tiff": "image/tiff",
    "raw": "application/octet-stream",
    "npy": "application/x-npy",
    "exr": "image/x-exr",
}
PICTURE_FORMATS = ("png", "jpeg", "webp")  # those that browsers show, and tiles come in
COLOR_FORMATS = (*PICTURE_FORMATS, "tiff")
