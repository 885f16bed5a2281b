"""Pixels from a service: in requests of a size that it likes."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tilebrot_gpu.host.probes import GRID_SAMPLES
from tilebrot_service.formats.png import Deflated
from tilebrot_service.offline.own_service import LONGEST_SIDE
from tilebrot_service.offline.scanlines import Channels, Pixels, band_in, band_of, decode_into
from tilebrot_service.offline.scene import Area
from tilebrot_service.offline.sender import Answer, Fields, Sender, TooSlowError
from tilebrot_service.render.admission import LIGHT_SAMPLES
from tilebrot_service.schemas.limits import DEFAULT_LIMITS

_LEAST_PIXELS = 64  # in a request that is still worth splitting


class _Picture(NamedTuple):
    png: bytes
    top: int
    left: int
    rows: int
    columns: int


class Client:
    """Any number of threads may use one."""

    def __init__(self, url: str, key: str | None, jobs: int, retries: int, *, own: bool = False) -> None:
        """A command's `own` service has no deadline, and takes wider pictures."""
        self.jobs = jobs
        self._longest_side = LONGEST_SIDE if own else DEFAULT_LIMITS.max_side
        self._sender = Sender(url, key, jobs, retries, patient=own)

    def pin(self, area: Area, fields: Fields, pixels: int = GRID_SAMPLES) -> dict[str, Any]:
        """Numbers in place of `auto` and `fit`, from one small render, so that all parts of an area agree."""
        pinned: dict[str, Any] = {}
        automatic, fitted = fields.get("maxIterations", "auto") == "auto", fields.get("colorPeriod") == "fit"
        if not automatic and not fitted:
            return pinned
        try:
            headers = self._render(area.coarser(pixels), {**fields, "antialias": 1}).headers
        except TooSlowError:
            if pixels < 2**10:
                raise
            return self.pin(area, fields, pixels // 8)
        if automatic:
            pinned["maxIterations"] = int(headers["x-max-iterations"])
        if fitted:
            pinned["colorPeriod"] = float(headers["x-color-period"])
        return pinned

    def pixels(self, area: Area, fields: Fields, channels: Channels) -> Pixels:
        """There are 4 channels if the fields make the inside transparent, and otherwise 3."""
        return self._gather(self._pictures(area, fields), area, channels)

    def band(self, area: Area, fields: Fields, channels: Channels) -> Deflated:
        """The same pixels, as rows of a larger PNG."""
        pictures = self._pictures(area, fields)
        first = next(pictures)
        return band_in(first.png, area.rows, area.columns, channels) or band_of(
            self._gather(itertools.chain([first], pictures), area, channels)
        )

    def _gather(self, pictures: Iterable[_Picture], area: Area, channels: Channels) -> Pixels:
        pixels = np.empty((area.rows, area.columns, channels), np.uint8)
        for png, top, left, rows, columns in pictures:
            decode_into(pixels[top : top + rows, left : left + columns], png)
        return pixels

    def _pictures(self, area: Area, fields: Fields) -> Iterator[_Picture]:
        """Pictures that cover the area: as few as the service takes as light requests and makes in time."""
        samples = area.rows * area.columns * fields.get("antialias", 1) ** 2
        parts = math.ceil(max(samples / LIGHT_SAMPLES, max(area.rows, area.columns) / self._longest_side))
        wanted = _split(0, 0, area.rows, area.columns, parts)
        while wanted:
            top, left, rows, columns = box = wanted.pop()
            try:
                yield _Picture(self._render(area.part(*box), fields).content, *box)
            except TooSlowError:
                if rows * columns <= _LEAST_PIXELS:
                    raise
                wanted += _split(top, left, rows, columns, 4)

    def _render(self, area: Area, fields: Fields) -> Answer:
        return self._sender.render({**fields, **area.as_json(), "format": "png"})


def _split(top: int, left: int, rows: int, columns: int, parts: int) -> list[tuple[int, int, int, int]]:
    step = math.ceil(max(rows, columns) / parts)
    if rows > columns:
        return [(top + start, left, min(step, rows - start), columns) for start in range(0, rows, step)]
    return [(top, left + start, rows, min(step, columns - start)) for start in range(0, columns, step)]
