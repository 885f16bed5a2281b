"""Costly tiles in other colours, from their kept outcomes."""

import httpx
import numpy as np
import pytest

from tests.support.server import PATIENCE, as_array

AFRESH = {"cache-control": "no-cache"}
# No point of a Siegel disc escapes or settles, so each takes every step. These tiles cross its edge.
SIEGEL = {"juliaRe": "-0.3905408702184", "juliaIm": "-0.586787907346969", "maxIterations": 30_000, "tileSize": 64}
SHALLOW, DEEP = "/v1/tiles/2/1/1", f"/v1/tiles/60/{2**59}/{2**58}"
LOOKS = [
    {"palette": "ember", "colorOffset": 0.3},
    {"colorPeriod": 7, "undecidedValue": "ff000080"},
    {"colorCurve": "3,10,500", "lightAngle": 10, "shadingStrength": 2},
]


def assert_same(one, other):
    assert np.array_equal(as_array(one), as_array(other))
    assert all(one.headers[name] == other.headers[name] for name in ("x-max-iterations", "x-undecided-pixels"))


@pytest.fixture(scope="module")
def several(start_module_server):
    return start_module_server(processes=2, cache_bytes="4MiB")


@pytest.mark.parametrize(
    ("tile", "fields"),
    [
        (SHALLOW, SIEGEL),
        (SHALLOW, SIEGEL | {"shading": "relief", "antialias": 2, "tileSize": 33, "border": 1, "maxIterations": 9000}),
        ("/v1/tiles/9/159/243", {"tileSize": 64}),
        (DEEP, {"tileSize": 64, "shading": "edges"}),
    ],
)
def test_a_recolored_tile_equals_a_fresh_one(server, tile, fields):
    server.client.get(f"{tile}.png", params=fields).raise_for_status()
    before = server.metric("recolored_tiles_total")
    for look in LOOKS:
        recolored = server.client.get(f"{tile}.png", params=fields | look)
        assert_same(recolored, server.client.get(f"{tile}.png", params=fields | look, headers=AFRESH))
    # How costly the others are depends on the device.
    assert tile != SHALLOW or server.metric("recolored_tiles_total") == before + len(LOOKS)


def test_every_process_finds_the_outcomes_and_only_for_the_same_geometry(several):
    def recolors(extension="png", headers=None, **fields):
        """Each call has a new connection, which may go to either process."""
        before, url = several.metric("recolored_tiles_total"), f"{several.url}{SHALLOW}.{extension}"
        httpx.get(url, params=SIEGEL | fields, headers=headers, timeout=PATIENCE, trust_env=False).raise_for_status()
        return several.metric("recolored_tiles_total") > before

    assert not recolors()
    assert all(recolors(colorOffset=step / 16) for step in range(1, 7)) and recolors("npy", value="smooth")
    assert not any([recolors(headers=AFRESH), recolors(escapeRadius=100), recolors(maxIterations=29_999)])


def test_outcomes_stay_within_the_budget_and_the_oldest_are_made_again(several):
    def get(radius, **look):
        fields = SIEGEL | {"tileSize": 256, "escapeRadius": radius}
        return several.client.get(f"{SHALLOW}.png", params=fields | look)

    first = get(10)
    for radius in range(11, 19):
        get(radius).raise_for_status()
    assert 2**21 < several.metric("cache_bytes") <= 2**22
    assert_same(get(10, palette="dusk", lightAngle=1), first)
