"""Tiles: their geometry, their cache and their ETags."""

import io
import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gmpy2 import mpz
from PIL import Image

from tests.support.oracles import Grid, exact_count, shallow_truth, tile_region
from tests.support.server import as_array

AFRESH = {"cache-control": "no-cache"}


def get_tile(server, address, headers=None, **query):
    return server.client.get(f"/v1/tiles/{address}", params=query, headers=headers)


@pytest.mark.parametrize(("z", "x", "y"), [(0, 0, 0), (3, 2, 3), (4, 7, 11), (1, -1, 2)])
def test_a_tile_is_its_square(server, z, x, y):
    counts = as_array(get_tile(server, f"{z}/{x}/{y}.npy", tileSize=48, maxIterations=150))
    truth = shallow_truth(tile_region(z, x, y), 48, 48, 150)
    assert np.array_equal(counts[truth.steady], truth.count[truth.steady])
    assert np.array_equal(counts, server.array(tile_region(z, x, y), 48, 48, maxIterations=150))


def test_the_deepest_level_has_indices_of_10000_digits(server):
    z = 33_300
    x, y = mpz(2) ** (z - 1) + 1, mpz(2) ** (z - 2)  # beside i, which has detail at every depth
    counts = as_array(get_tile(server, f"{z}/{x}/{y}.npy", tileSize=2, maxIterations=40_000))
    grid = Grid.of(tile_region(z, int(x), int(y)), 2, 2)
    assert counts[1, 0] == exact_count(*grid.point(1, 0), limit=40_000, bits=z + 64) < 40_000


def test_png_tiles_are_little_larger_than_pillows(server):
    ratios = []
    for address in ("3/3/3", "5/15/15", "5/9/14", "6/20/29", "8/80/120"):  # the second is wholly inside
        tile = get_tile(server, f"{address}.png", maxIterations=300)
        assert np.array_equal(
            as_array(tile), as_array(get_tile(server, f"{address}.npy", maxIterations=300, value="color"))
        )
        Image.open(io.BytesIO(tile.content)).save(by_pillow := io.BytesIO(), "png")
        ratios.append(len(tile.content) / by_pillow.tell())
    assert np.mean(ratios) <= 1.25


def test_a_border_is_added_round_the_tile(server):
    fields = {"tileSize": 16, "maxIterations": 150}
    framed = get_tile(server, "3/2/3.npy", borderLeft=16, borderTop=3, **fields)
    assert json.loads(framed.headers["x-valid-area"]) == {"startX": 16, "startY": 3, "width": 16, "height": 16}
    block = [[as_array(get_tile(server, f"3/{x}/{y}.npy", **fields)) for x in (1, 2)] for y in (2, 3)]
    assert np.array_equal(as_array(framed), np.block(block)[13:])
    replicated = as_array(get_tile(server, "3/2/3.npy", border=2, borderMode="replicate", **fields))
    assert np.array_equal(replicated, np.pad(block[1][1], 2, "edge"))


def test_single_sides_override_a_size_and_only_constant_reads_a_value(server):
    fields = {"tileSize": 16, "maxIterations": 150, "format": "npy"}
    plain = as_array(get_tile(server, "3/2/3.npy", **fields))
    framed = get_tile(server, "3/2/3.npy", border=2, borderTop=0, borderMode="replicate", borderValue=7, **fields)
    assert np.array_equal(as_array(framed), np.pad(plain, ((0, 2), (2, 2)), "edge"))
    assert "x-valid-area" in get_tile(server, "3/2/3.npy", border=0, **fields).headers  # though `plain` is cached


@pytest.mark.parametrize("fields", [{"shading": "none"}, {"shading": "edges"}, {"shading": "relief", "antialias": 16}])
def test_four_stitched_tiles_equal_one_render(server, fields):
    fields = fields | {"maxIterations": 150}
    rows = [[as_array(get_tile(server, f"4/{x}/{y}.png", tileSize=32, **fields)) for x in (4, 5)] for y in (6, 7)]
    whole = as_array(server.render(tile_region(3, 2, 3), 64, 64, **fields))
    assert len(np.unique(whole.reshape(-1, 4), axis=0)) > 50
    assert np.array_equal(np.vstack([np.hstack(row) for row in rows]), whole)


def test_a_unicode_minus_may_come_unescaped_as_curl_sends_it(server):
    etag = get_tile(server, "0/0/0.png", colorOffset="-0.25").headers["etag"]
    with server.send("GET", "/v1/tiles/0/0/0.png?colorOffset=\N{MINUS SIGN}0,25") as client:
        assert etag.encode() in client.recv(2**12)


def test_the_cache_and_the_etag_spare_the_device(server):
    first = get_tile(server, "5/9/14.png", maxIterations=151)
    launches = server.metric("batch_size_count")
    again = get_tile(server, "5/9/14.png", maxIterations="151.0", near="elsewhere", shading="NONE")
    unchanged = get_tile(
        server, "5/9/14.png", {"if-none-match": f'"other", {first.headers["etag"]}'}, maxIterations=151
    )
    assert server.metric("batch_size_count") == launches
    assert (first.headers["x-cache"], again.headers["x-cache"], again.content) == ("miss", "hit", first.content)
    assert (unchanged.status_code, unchanged.headers["x-cache"], unchanged.content) == (304, "hit", b"")
    assert first.headers["etag"] == again.headers["etag"] == unchanged.headers["etag"]
    assert first.headers["etag"].startswith('W/"') and "max-age" in unchanged.headers["cache-control"]

    afresh = get_tile(server, "5/9/14.png", AFRESH, maxIterations=151)
    assert (afresh.headers["x-cache"], afresh.content) == ("miss", first.content)
    assert server.metric("batch_size_count") > launches


def test_the_etag_covers_every_parameter(server):
    device = server.client.get("/v1/devices").json()["best"]
    queries = """maxIterations=9 escapeRadius=3 power=3 juliaRe=0&juliaIm=0 juliaRe=0&juliaIm=1e-99 colorPeriod=5
        palette=ff0000,0000ff colorOffset=0.1 shading=edges antialias=2 insideValue=ffffff localSize=2x2 tileSize=512
        border=1 borderTop=2 borderBottom=2 border=1&borderMode=replicate border=1&borderMode=constant
        border=1&borderMode=constant&borderValue=ffffff""".split()  # noqa: SIM905
    paths = [f"1/0/0.png?{query}" for query in ("", f"device={device}", *queries)]
    paths += [f"1/0/0.raw?{query}" for query in ("", "value=smooth", "value=color", "dataType=uint32", "rowBytes=2048")]
    paths += ["1/0/0.jpg", "1/0/0.webp", "1/0/0.npy", "1/0/1.png", "1/1/0.png", "2/0/0.png"]
    etags = {server.client.get(f"/v1/tiles/{path}", headers={"if-none-match": "*"}).headers["etag"] for path in paths}
    assert len(etags) == len(paths)


def test_a_stampede_costs_one_render(server):
    misses = server.metric("cache_misses_total")
    with ThreadPoolExecutor(24) as threads:
        responses = list(threads.map(lambda _: get_tile(server, "6/20/29.png", tileSize=512), range(24)))
    assert len({response.content for response in responses}) == 1
    assert sorted(response.headers["x-cache"] for response in responses) == ["hit"] * 23 + ["miss"]
    assert server.metric("cache_misses_total") == misses + 1


def test_mixed_tiles_over_64_connections_equal_lone_ones(server):
    rng = random.Random(6)
    kinds = ["png?", "png?colorPeriod=9&", "png?shading=edges&", "raw?dataType=uint16&", "npy?value=smooth&border=3&"]
    paths = [
        f"/v1/tiles/5/{rng.randint(6, 17)}/{rng.randint(9, 16)}.{rng.choice(kinds)}"
        f"tileSize={rng.choice([1, 17, 64, 100])}&maxIterations={rng.choice([40, 700, 'auto'])}"
        for _ in range(160)
    ]

    def fetch(path):
        return server.client.get(path, headers=AFRESH).raise_for_status().content

    with ThreadPoolExecutor(64) as threads:
        assert list(threads.map(fetch, paths)) == list(map(fetch, paths))
