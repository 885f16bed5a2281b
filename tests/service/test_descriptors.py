"""Random descriptors and borders on renders, against NumPy."""

import json
import random

import numpy as np
import pytest

from tests.support.oracles import shallow_truth

NUMBER_TYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)] + [
    "float16",
    "float32",
    "float64",
]
SIDES = ("top", "right", "bottom", "left")
LIMIT = 120


def random_region(rng):
    return {"re": rng.uniform(-1.2, 0.3), "im": rng.uniform(0.3, 0.7), "span": rng.uniform(0.5, 1.5)}


@pytest.mark.parametrize("data_type", [*NUMBER_TYPES, "rgba8"])
def test_strides_and_borders_equal_numpy(server, data_type):
    rng = random.Random(data_type)
    colors = data_type == "rgba8"
    dtype = np.dtype("<u4" if colors else data_type)
    fields = {"value": "color" if colors else "count", "maxIterations": LIMIT}
    for trial in range(6):
        regions = [random_region(rng) for _ in range(rng.randint(1, 3))]
        height, width = (rng.randint(1, 40), rng.randint(1, 40)) if trial else (1, 1)
        valid = server.array(regions, height, width, **fields)
        valid = valid.view(dtype)[..., 0] if colors else valid.astype(dtype)

        top, right, bottom, left = sides = [rng.choice([0, 1, 2, 9]) for _ in SIDES]
        border = dict(zip(SIDES, sides, strict=True))
        widths = ((0, 0), (top, bottom), (left, right))
        if trial % 2:
            constant = rng.randint(1, 127)
            border |= {"mode": "constant", "value": f"{constant:02x}000000" if colors else constant}
            expected = np.pad(valid, widths, constant_values=constant)
        else:
            border |= {"mode": "replicate"}
            expected = np.pad(valid, widths, "edge")

        matrices, rows, columns = expected.shape
        row_bytes = (columns + rng.choice([0, 1, 7])) * dtype.itemsize
        matrix_bytes = (rows + rng.choice([0, 3])) * row_bytes
        layout = {"dataType": data_type, "rowBytes": row_bytes, "matrixBytes": matrix_bytes, "matrices": matrices}
        response = server.render(regions, rows, columns, descriptor=layout, border=border, **fields)
        memory = bytearray(matrices * matrix_bytes)
        np.ndarray(expected.shape, dtype, memory, 0, (matrix_bytes, row_bytes, dtype.itemsize))[...] = expected
        assert response.content == memory
        assert json.loads(response.headers["x-descriptor"]) == layout | {"rows": rows, "columns": columns}
        area = {"startX": left, "startY": top, "width": width, "height": height}
        assert json.loads(response.headers["x-valid-area"]) == area


def test_a_large_padded_batch_comes_in_order(server):
    regions = [random_region(random.Random(seed)) for seed in range(20)]
    layout = {"rowBytes": 2**12, "matrixBytes": 2**19}
    memory = server.render(regions, 50, 60, descriptor=layout, maxIterations=LIMIT).content
    expected = np.zeros((20, 2**7, 2**10), np.int32)
    expected[:, :50, :60] = server.array(regions, 50, 60, maxIterations=LIMIT)
    assert memory == expected.tobytes()


def test_extend_shows_more_of_the_fractal(server):
    region = {"cx1": -1, "cy1": 0.25, "cx2": 0, "cy2": 0.75}
    counts = server.array(region, 16 + 4, 32 + 10, maxIterations=LIMIT, border={"top": 4, "left": 8, "right": 2})
    truth = shallow_truth({"cx1": -1.25, "cy1": 0.25, "cx2": 0.0625, "cy2": 0.875}, 20, 42, LIMIT)
    assert np.array_equal(counts[truth.steady], truth.count[truth.steady])


@pytest.mark.parametrize(("data_type", "inside"), [("float16", "nan"), ("float32", -1.5)])
def test_a_narrower_float_is_the_value_rounded(server, data_type, inside):
    region, fields = random_region(random.Random(3)), {"value": "smooth", "maxIterations": LIMIT}
    wide = server.array(region, 30, 30, **fields)
    narrow = server.array(region, 30, 30, descriptor={"dataType": data_type}, insideValue=inside, **fields)
    assert np.isinf(wide).any()
    assert np.array_equal(narrow, np.where(np.isinf(wide), float(inside), wide).astype(data_type), equal_nan=True)


def test_inside_value_keeps_all_64_bits(server):
    inside = {"re": 0, "im": 0, "span": 0.1}
    assert server.array(inside, 1, 1, descriptor={"dataType": "uint64"}, insideValue=2**64 - 2).item() == 2**64 - 2


def test_row_alignment_and_the_recommended_stride(server):
    region = random_region(random.Random(4))
    aligned = server.render(region, 2, 33, descriptor={"rowAlignment": 64, "dataType": "int16"})
    assert json.loads(aligned.headers["x-descriptor"])["rowBytes"] == 128 and len(aligned.content) == 256

    device = server.client.get("/v1/devices").json()["devices"][0]
    stride = server.client.get("/v1/row-bytes?columns=33&dataType=float64&device=").json()["rowBytes"]
    assert stride % device["rowAlignment"] == 0 and 0 <= stride - 33 * 8 < device["rowAlignment"]
    assert (
        len(server.render(region, 2, 33, descriptor={"rowBytes": stride, "dataType": "float64"}).content) == 2 * stride
    )
