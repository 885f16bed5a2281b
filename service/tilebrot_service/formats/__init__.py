"""The file formats that a render can take."""

MEDIA_TYPES = {
    "png": "image/png",
    "jpeg": "image/jpeg",
    "webp": "image/webp",
    "raw": "application/octet-stream",
    "npy": "application/x-npy",
}
PICTURE_FORMATS = ("png", "jpeg", "webp")
