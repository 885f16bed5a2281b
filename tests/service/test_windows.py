"""A window is exactly that part of the whole picture."""

import json
import random

import numpy as np
import pytest

from tests.support.oracles import Grid, steady_count
from tests.support.server import as_array

SEAHORSES = {"re": "-0.7453", "im": "0.1127", "span": "0.005", "rotation": 20}


def crop(whole, window):
    return whole[window["top"] :, window["left"] :][: window["rows"], : window["columns"]]


@pytest.mark.parametrize("format", ["png", "npy"])
@pytest.mark.parametrize("mode", ["extend", "replicate", "constant"])
def test_windows_are_crops_of_the_whole(server, mode, format):
    fields = {"maxIterations": 300, "format": format, "border": {"mode": mode, "size": 5, "left": 9}}
    whole, chance = as_array(server.render(SEAHORSES, 30, 40, **fields)), random.Random(1)
    for _ in range(40):
        top, left = chance.randrange(30), chance.randrange(40)
        rows, columns = (chance.choice([1, chance.randint(1, room)]) for room in (30 - top, 40 - left))
        window = {"top": top, "left": left, "rows": rows, "columns": columns}
        response = server.render(SEAHORSES, 30, 40, window=window, **fields)
        assert np.array_equal(as_array(response), crop(whole, window)), window
        valid = json.loads(response.headers["x-valid-area"])
        assert valid["width"] == len(set(range(9, 35)) & set(range(left, left + columns)))


def test_auto_and_fit_look_at_the_whole(server):
    whole = server.render(SEAHORSES, 600, 800, colorPeriod="fit")
    window = {"top": 590, "left": 3, "rows": 10, "columns": 20}
    part = server.render(SEAHORSES, 600, 800, colorPeriod="fit", window=window)
    assert np.array_equal(as_array(part), crop(as_array(whole), window))
    assert all(part.headers[name] == whole.headers[name] for name in ("x-max-iterations", "x-color-period"))


@pytest.mark.parametrize("span", ["1e-3", "1e-40"])
def test_a_window_of_a_vast_picture_is_exact(server, span):
    region, side = {"re": "0", "im": "1", "span": span}, 10**9
    window = {"top": 123_456_789, "left": 987_654_321, "rows": 4, "columns": 4}
    counts = server.array(region, side, side, window=window, maxIterations=1000)
    assert counts[1, 2] == steady_count(Grid.of(region, side, side), 123_456_790, 987_654_323, 1000)


@pytest.mark.parametrize(
    ("side", "window", "field"),
    [
        (100, {"top": 95, "rows": 10, "columns": 10}, "window.rows"),
        (10**6, {"rows": 1, "columns": 20_000}, "window.columns"),
        (2**31, {"rows": 1, "columns": 1}, "descriptor.rows"),
    ],
)
def test_a_window_past_a_limit_is_refused(server, side, window, field):
    response = server.render(SEAHORSES, side, side, window=window)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)
