"""The device's deflate, on pixels of the test's own choosing, against zlib and NumPy."""

import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.devices import BOTH_SHAPES
from tests.support.pool import renderer_on
from tilebrot.png_chunks import ZLIB_HEAD, zlib_tail
from tilebrot_gpu.job import Border
from tilebrot_gpu.protocol import piece_structs, streams
from tilebrot_gpu.protocol.messages import Piece

SUB, UP = 1, 2


@pytest.fixture(scope="module", params=BOTH_SHAPES, ids=lambda device: device.key)
def deflate(request, cache_dir):
    async def on_device(pixels, channels, scanlines):
        rows, columns, _ = pixels.shape
        row_bytes = scanlines + columns * channels
        frame = piece_structs.frame(
            Border(), (1, rows, columns), (rows, columns), (0, 0), 4, row_bytes, channels, scanlines
        )
        room = pixels.size + streams.filtered_bytes(rows, columns), streams.most_bytes(rows * row_bytes)
        worker = renderer.pool.roster.choose(None)
        await worker.arithmetic()
        band = await worker.run(Piece(piece_structs.NOTHING_TO_ITERATE + frame, *room, elements=pixels.tobytes()))
        content = bytes(band.content)
        band.release()
        assert len(content) <= room[1]
        return streams.Stream.in_band(memoryview(content))

    with renderer_on(request.param, cache_dir) as renderer:
        yield lambda *arguments: renderer.run(on_device(*arguments))


def filtered(pixels, scanlines):
    from_left = np.diff(pixels, axis=1, prepend=np.zeros_like(pixels[:, :1]))
    if not scanlines:
        return from_left.tobytes()
    lines = [bytes([SUB]) + from_left[0].tobytes(), *(bytes([UP]) + row.tobytes() for row in np.diff(pixels, axis=0))]
    return b"".join(lines)


def inflated(*parts):
    """zlib checks the Adler-32, and refuses codes that are incomplete or oversubscribed."""
    tail = zlib_tail((part.adler, part.length) for part in parts)
    inflater = zlib.decompressobj()
    content = inflater.decompress(b"".join([ZLIB_HEAD, *(part.blocks for part in parts), tail]))
    assert inflater.eof and not inflater.unused_data
    return content


def noise(rng, rows, columns):
    return rng.integers(0, 256, (rows, columns, 4), np.uint8)


def flat(rng, rows, columns):
    return np.tile(noise(rng, 1, 1), (rows, columns, 1))


def runs(rng, rows, columns):
    """Of every length, up to several matches long."""
    starts = rng.random(rows * columns) < rng.choice([0.5, 0.05, 0.005])
    return noise(rng, 1, rows * columns + 1)[0, starts.cumsum()].reshape(rows, columns, 4)


def specks(rng, rows, columns):
    """A patch of noise that the sample, from which the code is made, may miss."""
    pixels, row, column = flat(rng, rows, columns), rng.integers(rows), rng.integers(columns)
    pixels[row, column : column + 20] = noise(rng, 1, 20)[0, : columns - column]
    return pixels


def slopes(rng, rows, columns):
    """A few differences are far commoner than the rest."""
    return rng.geometric(0.7, (rows, columns, 4)).cumsum(axis=0).astype(np.uint8)


KINDS = [noise, flat, runs, specks, slopes]
SIDES = st.one_of(st.integers(1, 300), st.sampled_from([1, 2, 31, 32, 33, 86, 87, 88, 256]))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(KINDS), SIDES, SIDES, st.sampled_from([3, 4]), st.booleans(), st.integers(0, 2**32))
def test_any_pixels_inflate_to_their_filtered_rows(deflate, kind, rows, columns, channels, scanlines, seed):
    pixels = kind(np.random.default_rng(seed), rows, columns)
    assert inflated(deflate(pixels, channels, scanlines)) == filtered(pixels[..., :channels], scanlines)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(1, 65536), (8000, 1), (543, 543)])
def test_the_largest_bands_can_be_strung_together(deflate, kind, shape):
    first, second = (kind(np.random.default_rng(seed), *shape) for seed in (1, 2))
    assert inflated(deflate(first, 4, True), deflate(second, 4, True)) == filtered(first, True) + filtered(second, True)


@pytest.mark.parametrize("kind", [noise, flat, runs, slopes])
def test_the_size_is_near_to_zlibs(deflate, kind):
    pixels = kind(np.random.default_rng(3), 256, 256)
    by_zlib = zlib.compress(filtered(pixels[..., :3], False))
    assert len(deflate(pixels, 3, False).blocks) < 1.2 * len(by_zlib) + 800
