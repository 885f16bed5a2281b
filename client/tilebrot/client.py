"""The service's routes, as methods."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tilebrot import places, png
from tilebrot.arrays import ArrayRender, Layout, Piece
from tilebrot.errors import Error, refusal
from tilebrot.fields import as_json, request_of, with_plain_sizes
from tilebrot.own_service import OwnService
from tilebrot.parts import without
from tilebrot.renderer import Renderer
from tilebrot.result import Result
from tilebrot.sender import RETRIES, Sender
from tilebrot.steps import ahead
from tilebrot.steps import progress as progress_bar

Region = Mapping[str, Any]

_SECONDS_BEFORE_PROGRESS = 2


class Client:
    """A client of the service at `url`, or else of a service of its own, which ends with it.

    Any number of threads may use one. Every refusal or failure is a `tilebrot.Error`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        devices: str | None = None,
        jobs: int | None = None,
        retries: int = RETRIES,
    ) -> None:
        """`devices` are the types or keys for its own service. `jobs` is the most requests at once."""
        if url is not None and devices is not None:
            raise refusal("devices", "is for a client's own service; with a URL, give each render a device")
        if jobs is not None and jobs < 1:
            raise refusal("jobs", f"must be 1 or more, not {jobs}")
        self._service = OwnService(devices) if url is None else str(url)
        self._sender = Sender(self._service, key, jobs, retries)
        self._renderer = Renderer(self._sender)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._sender.close()
        if isinstance(self._service, OwnService):
            self._service.stop()

    def render(
        self,
        region: Region | Iterable[Region],
        rows: int | None = None,
        columns: int | None = None,
        *,
        out: NDArray[Any] | None = None,
        progress: bool = True,
        **fields: Any,
    ) -> Result:
        """Renders a region, a batch of them, or a whole request, at any size.

        `fields` are those of /v1/render and of its descriptor, in snake case. `out` is an array to fill, such as a
        memory map. A long render shows its `progress` on standard error.
        """
        request = with_plain_sizes(request_of(region, {"rows": rows, "columns": columns, **fields}))
        render = ArrayRender(self._renderer, request)
        if out is not None and not (isinstance(out, np.ndarray) and out.flags.writeable):
            raise refusal("out", "must be a NumPy array that can be written")
        if out is not None and not render.colors:
            render.request["descriptor"].setdefault("dataType", out.dtype.name)
        if out is not None or not (rendered := render.at_once()):
            with self._sender.branch() as sender:  # so that Ctrl-C or a failure stops all the pieces
                render = ArrayRender(Renderer(sender), render.request)
                rendered = self._in_pieces(render, out, progress)
        array, undecided = rendered
        settled = without(render.request, "device", "localSize")
        if settled["format"] == "png":  # it names even the default palette, as the service's own pictures do
            settled = without(settled, "format", "value") | {"palette": png.request_in(render.sample)["palette"]}
        return Result(array, settled, undecided, render.sample)

    def _in_pieces(self, render: ArrayRender, out: NDArray[Any] | None, progress: bool) -> tuple[NDArray[Any], int]:
        array = _room_for(render.layout(), out)
        render.pin(render.settle(), array.dtype)

        def fill(piece: Piece) -> tuple[int, int]:
            return piece.pixels, render.fill(render.part_of(array, piece), piece)

        undecided, pieces = 0, render.pieces(render.piece_pixels(array.dtype))
        with progress_bar("tilebrot", "px", render.whole.pixels, 0, not progress, _SECONDS_BEFORE_PROGRESS) as bar:
            for pixels, more in ahead(fill, pieces, self._sender.jobs):
                undecided += more
                bar.update(pixels)
        return array, undecided

    def locations(self, path: str | os.PathLike[str]) -> list[dict[str, Any]]:
        """The entries of a location file or a picture. Each has a `name`, `notes`, and a `request` or `refused`."""
        try:
            return places.read_locations(self._sender, Path(path))
        except OSError as error:
            raise Error(str(error)) from error

    def minibrot(self, region: Region, **fields: Any) -> dict[str, Any]:
        """The `period` and the `region` of a minibrot in a region, or in a whole request."""
        return dict(self._sender.json("/v1/minibrots", request_of(region, fields)))

    def borders(self, matrices: ArrayLike, **query: Any) -> NDArray[Any]:
        """A copy of the matrices with their borders filled. `query` is that of /v1/borders, in snake case."""
        try:
            np.save(file := io.BytesIO(), matrices, allow_pickle=False)
        except ValueError as error:
            raise refusal("matrices", f"must be an array of numbers: {error}") from None
        answer = self._sender.send(f"/v1/borders?{urlencode(as_json(query))}", file.getvalue(), "application/x-npy")
        return np.asarray(np.load(io.BytesIO(answer.content)))

    def devices(self) -> list[dict[str, Any]]:
        """The best is first."""
        return list(self._sender.json("/v1/devices")["devices"])

    def formulas(self) -> list[dict[str, Any]]:
        """Each has a `name`, its `words`, and as `home` a region that shows the whole set."""
        return list(self._sender.json("/v1/formulas")["formulas"])

    def palettes(self) -> list[dict[str, Any]]:
        """The built-in ones, the default first."""
        return list(self._sender.json("/v1/palettes")["palettes"])


def _room_for(layout: Layout, out: NDArray[Any] | None) -> NDArray[Any]:
    if out is None:
        try:
            return np.empty(*layout)
        except (MemoryError, ValueError):
            raise refusal("descriptor", f"{layout.shape} does not fit in memory; give a memory map as out") from None
    if (out.shape, out.dtype.name) != (layout.shape, layout.dtype.name):
        raise refusal("out", f"must be {layout.shape} of {layout.dtype.name}, not {out.shape} of {out.dtype.name}")
    return out
