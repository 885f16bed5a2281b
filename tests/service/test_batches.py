"""Lists of Julia constants, and `undecidedValue`."""

import numpy as np
import pytest

from tests.support.oracles import shallow_truth
from tests.support.server import as_array

WHOLE = {"re": "0", "im": "0", "span": "3"}
CUSP = {"re": "-0.75", "im": "0.05", "span": "0.3"}
CONSTANTS = [-0.4 + 0.55j, 0.3 + 0.55j, -1 + 0.25j]
LISTS = {"juliaRe": [each.real for each in CONSTANTS], "juliaIm": [each.imag for each in CONSTANTS]}


@pytest.mark.parametrize("regions", [WHOLE, [WHOLE, CUSP, WHOLE]])
def test_each_matrix_has_its_own_constant(server, regions):
    counts = server.array(regions, 21, 23, maxIterations=100, **LISTS)
    for matrix, region, constant in zip(counts, regions if regions != WHOLE else [WHOLE] * 3, CONSTANTS, strict=True):
        truth = shallow_truth(region, 21, 23, 100, julia=constant)
        assert np.array_equal(matrix[truth.steady], truth.count[truth.steady])


def test_a_part_that_is_no_list_is_repeated(server):
    batch = server.array(WHOLE, 9, 9, juliaRe=["-0.4", "0.3"], juliaIm="0.55", value="smooth", maxIterations=100)
    alone = server.array(WHOLE, 9, 9, juliaRe="0.3", juliaIm="0.55", value="smooth", maxIterations=100)
    assert batch.shape == (2, 9, 9) and np.array_equal(batch[1], alone)


@pytest.mark.parametrize(
    ("region", "fields", "field"),
    [
        (WHOLE, LISTS | {"juliaIm": [0, 0]}, "juliaIm"),
        ([WHOLE], LISTS, "juliaRe"),
        (WHOLE, {"juliaRe": [0] * 20, "juliaIm": [0] * 21}, "juliaIm"),
        (WHOLE, {"juliaRe": [0, 1]}, "juliaIm"),
        (WHOLE, {"juliaRe": [], "juliaIm": []}, "juliaRe"),
        (WHOLE, {"juliaRe": [0, "x"], "juliaIm": 0}, "juliaRe[1]"),
    ],
)
def test_lists_must_agree(server, region, fields, field):
    response = server.render(region, 4, 4, format="npy", **fields)
    assert response.status_code == 422 and response.json()["errors"][0]["field"] == field


@pytest.mark.parametrize("columns", [31, 32])
def test_undecided_points_are_told_from_those_inside(server, columns):
    response = server.render(CUSP, 30, columns, format="npy", maxIterations=60, insideValue=-1, undecidedValue=-2)
    counts, final = as_array(response), shallow_truth(CUSP, 30, columns, 2000).count
    assert (counts == -2).sum() == int(response.headers["x-undecided-pixels"])
    assert (counts[(final >= 60) & (final < 2000)] == -2).all() and (final[counts == -1] == 2000).all()
    assert (counts == -1).any() and (counts == -2).any()

    for shading in ("none", "edges"):
        picture = as_array(
            server.render(CUSP, 30, columns, maxIterations=60, undecidedValue="ff000080", shading=shading)
        )
        assert np.array_equal((picture == (255, 0, 0, 128)).all(axis=-1), counts == -2)
        assert (picture[counts == -1] == (0, 0, 0, 255)).all()
