"""Small location and palette files, written for these tests."""

import io
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, PngImagePlugin

SAMPLES = Path(__file__).parents[1] / "samples"
LOCATION_FILES = [
    "seahorse.kfr",
    "needle.f3.toml",
    "spiral.toml",
    "tour.par",
    "cubic.xpf",
    "hybrid.kfr",
    "hybrid.f3.toml",
]
PALETTE_FILES = ["day.map", "day.gpl", "ramps.ggr", "seahorse.kfr", "pair.ugr"]

# As the first release wrote it. It must open for ever.
VERSION_1_REQUEST = (
    '{"version":1,"request":{"maxIterations":700,"palette":"ember","colorPeriod":48.5,"shading":"relief",'
    '"region":{"re":"-0.7453","im":"0.1127","span":"0.005","rotation":30.0},"descriptor":{"rows":36,"columns":64}}}'
)


def sample(name):
    return (SAMPLES / name).read_bytes()


def png_with(keyword, text, kind="tEXt", size=(64, 36)):
    chunks, file = PngImagePlugin.PngInfo(), io.BytesIO()
    if kind == "iTXt":
        chunks.add_itxt(keyword, text, "en", "Remark", zip=True)
    else:
        chunks.add_text(keyword, text, zip=kind == "zTXt")
    Image.new("RGB", size).save(file, "PNG", pnginfo=chunks)
    return file.getvalue()


def tiff_with(description, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, np.zeros((3, 4, 3), np.uint8), description=description, metadata=None, **options)
    return file.getvalue()


def exr_with(**attributes):
    import OpenEXR

    file = io.BytesIO()
    OpenEXR.File(attributes, {"N": np.zeros((3, 4), np.uint32)}).write(file)
    return file.getvalue()


def every_sample():
    """Each text file, and pictures with each way to carry a location."""
    comment = sample("spiral.toml").decode()
    pictures = [png_with("Comment", comment, kind) for kind in ("tEXt", "zTXt", "iTXt")]
    pictures += [png_with("Tilebrot", VERSION_1_REQUEST), tiff_with(VERSION_1_REQUEST), exr_with(Fraktaler3=comment)]
    return [*map(sample, sorted({*LOCATION_FILES, *PALETTE_FILES})), *pictures, VERSION_1_REQUEST.encode()]


def check_readers(data):
    """Whatever the bytes, a reader gives results that a render takes, or a `ValueError` that can be shown."""
    from tilebrot_service.locations import read_locations
    from tilebrot_service.palettes import hex_colors, resolve_palette
    from tilebrot_service.palettes.files import read_palettes
    from tilebrot_service.render.plan import plan_request
    from tilebrot_service.schemas.render import RenderRequest

    for location in _results(read_locations, data):
        assert (location.request is None) != (location.refused is None)
        assert location.model_dump_json()
        if location.request:
            plan_request(RenderRequest.read(location.request))
    for palette in _results(read_palettes, data):
        assert resolve_palette(",".join(hex_colors(palette.colors))) == palette.colors


def _results(read, data):
    try:
        results = list(read(data))
    except ValueError as error:
        assert type(error) is ValueError and 0 < len(str(error).encode()) < 20_000, repr(error)
        return []
    assert results
    return results
