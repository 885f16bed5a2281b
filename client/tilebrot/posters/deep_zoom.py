"""Deep Zoom: NAME.dzi, its tiles in NAME_files, and NAME.html, which shows them with nothing else."""

import html
import importlib.resources
import json
import os
import shutil
from pathlib import Path
from urllib.parse import quote

from tilebrot.parts import Request
from tilebrot.posters.pyramid import TILE, Pyramid
from tilebrot.renderer import Renderer
from tilebrot.spool import Spool

_DESCRIPTION = """<?xml version="1.0" encoding="UTF-8"?>
<Image xmlns="http://schemas.microsoft.com/deepzoom/2008" Format="png" Overlap="0" TileSize="{tile}">
  <Size Width="{columns}" Height="{rows}"/>
</Image>
"""


def make_deep_zoom(renderer: Renderer, request: Request, spool: Spool, quiet: bool) -> None:
    folder, page = spool.result.with_name(f"{spool.result.stem}_files"), spool.result.with_suffix(".html")
    for path in folder, page:
        spool.check_free(path)
    pyramid = Pyramid(renderer, request, spool)
    pyramid.render(quiet)

    drafts = spool.draft.with_name(f"{spool.draft.name}-files")
    shutil.rmtree(drafts, ignore_errors=True)
    try:
        _write_tiles(pyramid, drafts / "new")
        (drafts / "page").write_text(_page(pyramid, spool.result.stem, folder.name), "utf-8", errors="replace")
        for path in folder, page, spool.result:  # again, since the render may have taken hours
            spool.check_free(path)
        if os.path.lexists(folder):
            folder.rename(drafts / "old")
        (drafts / "new").rename(folder)
        spool.rename(drafts / "page", page)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    description = _DESCRIPTION.format(tile=TILE, **pyramid.whole._asdict())
    spool.publish(lambda path: path.write_text(description, "utf-8"))


def _write_tiles(pyramid: Pyramid, folder: Path) -> None:
    for halvings in range(pyramid.levels):
        level = folder / str(pyramid.levels - 1 - halvings)
        level.mkdir(parents=True)
        for tile in pyramid.tiles(halvings):
            (level / f"{tile.column}_{tile.row}.png").write_bytes(pyramid.read(tile))


def _page(pyramid: Pyramid, title: str, folder: str) -> str:
    image = {
        "folder": quote(os.fsencode(folder)),
        "width": pyramid.whole.columns,
        "height": pyramid.whole.rows,
        "tileSize": TILE,
        "lastLevel": pyramid.levels - 1,
    }
    page, script = (importlib.resources.files(__package__) / f"page.{kind}" for kind in ("html", "js"))
    return page.read_text("utf-8").format(
        title=html.escape(title), image=html.escape(json.dumps(image)), script=script.read_text("utf-8")
    )
