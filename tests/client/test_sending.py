import io
import threading
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.support.relay import DROP
from tests.support.server import as_array
from tilebrot import png, png_chunks
from tilebrot.errors import Error
from tilebrot.parts import Window
from tilebrot.renderer import Renderer
from tilebrot.sender import Sender
from tilebrot.steps import ahead

REGION = {"re": "-0.5", "im": "0.25", "span": "2"}
REQUEST = {"region": REGION, "descriptor": {"rows": 32, "columns": 64}, "maxIterations": 50}


def fetch(url, retries=3):
    return Renderer(Sender(url, None, 2, retries)).pixels(REQUEST, Window.of(REQUEST), 3)


@pytest.fixture
def whole(server):
    return as_array(server.render(REGION, 32, 64, maxIterations=50))[..., :3]


def test_a_png_with_any_filters_is_decoded(whole):
    file, pixels = io.BytesIO(), np.empty_like(whole)
    Image.fromarray(whole).save(file, "PNG")
    png.decode_into(pixels, file.getvalue())
    assert np.array_equal(pixels, whole)
    with pytest.raises(Error, match="damaged"):
        png.decode_into(pixels, file.getvalue()[:-100])


def test_the_bands_of_renders_are_strung_as_they_are(server):
    renders = [
        server.render(REGION | {"im": im}, rows, 4000, maxIterations=50) for im, rows in (("0.25", 199), ("-1", 1))
    ]
    bands = [png.band_in(render.content) for render in renders]
    tail = png_chunks.tail((band.adler, band.length) for band in bands)
    strung = b"".join([png.head(renders[0].content, (200, 4000, 3), {}), *(band.chunks for band in bands), tail])
    stream = b"".join(chunk[8:-4] for kind, chunk in png_chunks.chunks(strung) if kind == b"IDAT")
    zlib.decompress(stream)  # checks its Adler-32
    picture = Image.open(io.BytesIO(strung))
    assert np.array_equal(picture, np.vstack([as_array(render)[..., :3] for render in renders]))


def test_passing_failures_are_retried(relay, whole):
    faults = [DROP, (503, {}), (500, {"detail": "A worker died"})]
    relay.fault = lambda number, body: faults[number] if number < len(faults) else None
    assert np.array_equal(fetch(relay.url), whole)


def test_a_wait_that_is_asked_for_is_kept(relay, whole, monkeypatch):
    sender, waits = Sender(relay.url, None, 2, 3), []
    monkeypatch.setattr(sender._closed, "wait", waits.append)
    relay.fault = lambda number, body: not number and (429, {}, {"Retry-After": 600})
    assert np.array_equal(Renderer(sender).pixels(REQUEST, Window.of(REQUEST), 3), whole)
    assert len(waits) == 1 and waits[0] >= 600


def test_a_growing_orbit_is_waited_for_past_the_retries(relay, whole):
    relay.fault = lambda number, body: (504, {"progress": number / 10}) if number < 3 else None
    assert np.array_equal(fetch(relay.url, retries=1), whole)


def test_a_piece_that_misses_the_deadline_is_split(relay, whole):
    relay.fault = lambda number, body: (504, {}) if Window.of(body).pixels > 200 else None
    assert np.array_equal(fetch(relay.url, retries=0), whole)


@pytest.mark.parametrize(("status", "attempts"), [(422, 1), (500, 2)])
def test_a_lasting_failure_is_reported_with_its_detail(relay, status, attempts):
    relay.fault = lambda number, body: (status, {"detail": "No \x1b[2Jgood"})
    with pytest.raises(Error, match=rf"answered {status}: No \[2Jgood"):
        fetch(relay.url, retries=1)
    assert len(relay.requests) == attempts


def test_more_requests_go_out_together_while_answers_are_quick(relay):
    together = threading.Barrier(12, timeout=60)
    relay.fault = lambda number, body: number >= 8 and together.wait() < 0
    renderer = Renderer(Sender(relay.url, None, 12, 0))
    assert len(list(ahead(lambda _: renderer.send(REQUEST), range(20), 12))) == 20
