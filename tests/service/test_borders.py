"""/v1/borders on random bytes, against NumPy's pad."""

import io
import json
import random

import numpy as np
import pytest

RAW, NPY = {"content-type": "application/octet-stream"}, {"content-type": "application/x-npy"}


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def random_frame(rng, tiny=False):
    """A query with a border and a valid area, and the rows and columns of a matrix that has room for them."""
    query = {f"border{side}": rng.choice([0, 1, 2, 5]) for side in ("Top", "Right", "Bottom", "Left")}
    query |= {"borderMode": "constant", "borderValue": 1} if rng.random() < 0.5 else {"borderMode": "replicate"}
    height, width = (1, 1) if tiny else (rng.randint(1, 30), rng.randint(1, 30))
    rows = query["borderTop"] + height + query["borderBottom"]
    columns = query["borderLeft"] + width + query["borderRight"]
    if rng.random() < 0.5:
        return query, rows, columns
    start = {"startY": query["borderTop"] + rng.randint(0, 3), "startX": query["borderLeft"] + rng.randint(0, 3)}
    return query | start | {"height": height, "width": width}, rows + 4, columns + 3


def pad_in_place(matrices, query):
    top, right, bottom, left = (query[f"border{side}"] for side in ("Top", "Right", "Bottom", "Left"))
    y, x = query.get("startY", top), query.get("startX", left)
    height, width = (
        query.get("height", matrices.shape[-2] - y - bottom),
        query.get("width", matrices.shape[-1] - x - right),
    )
    mode = {"mode": "edge"} if query["borderMode"] == "replicate" else {"constant_values": query["borderValue"]}
    widths = [(0, 0)] * (matrices.ndim - 2) + [(top, bottom), (left, right)]
    padded = np.pad(matrices[..., y : y + height, x : x + width], widths, **mode)
    matrices[..., y - top : y + height + bottom, x - left : x + width + right] = padded
    return {"startX": x, "startY": y, "width": width, "height": height}


@pytest.mark.parametrize("data_type", ["uint8", "int16", "float16", "uint32", "float32", "int64", "float64"])
def test_raw_bytes_change_only_in_the_border(server, data_type):
    rng, size = random.Random(data_type), np.dtype(data_type).itemsize
    for trial in range(10):
        query, rows, columns = random_frame(rng, tiny=not trial)
        matrices, step, offset = rng.randint(1, 3), size * rng.choice([1, 1, 3]), rng.choice([0, 1, 24])
        row_bytes = columns * step + size * rng.choice([0, 5])
        matrix_bytes = row_bytes * (rows + rng.choice([0, 2]))
        end = offset + (matrices - 1) * matrix_bytes + (rows - 1) * row_bytes + (columns - 1) * step + size
        body = rng.randbytes(end + rng.choice([0, 11]))
        layout = {"rows": rows, "columns": columns, "matrices": matrices, "dataType": data_type, "offset": offset}
        layout |= {"rowBytes": row_bytes, "matrixBytes": matrix_bytes, "elementBytes": step}

        response = server.client.post("/v1/borders", params=query | layout, content=body, headers=RAW)
        expected = bytearray(body)
        view = np.ndarray((matrices, rows, columns), data_type, expected, offset, (matrix_bytes, row_bytes, step))
        area = pad_in_place(view, query)
        assert response.content == expected
        assert json.loads(response.headers["x-valid-area"]) == area


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "<f4", ">f8", "c8", ">c16"])
def test_npy_in_any_type_and_order(server, dtype):
    rng = random.Random(dtype)
    for trial in range(8):
        query, rows, columns = random_frame(rng)
        batch, channels = rng.choice([(), (2,), (2, 3)]), rng.choice([(), (3,)])
        array = np.random.default_rng(trial).integers(-50, 50, (*batch, rows, columns, *channels)).astype(dtype)
        array = np.asarray(array, order=rng.choice("CF"))
        asked = query | {"channelsLast": bool(channels)}
        response = server.client.post("/v1/borders", params=asked, content=npy_bytes(array), headers=NPY)
        pad_in_place(np.moveaxis(array, -1, 0) if channels else array, query)
        assert response.content == npy_bytes(array)


@pytest.mark.parametrize(
    ("dtype", "value"), [("c16", "1.5-2j"), ("c8", "(1+2j)"), ("?", "True"), (">f2", "-inf"), ("G", "0.5")]
)
def test_constants_of_unusual_types(server, dtype, value):
    query = {"border": 1, "borderMode": "constant", "borderValue": value}
    response = server.client.post("/v1/borders", params=query, content=npy_bytes(np.zeros((3, 3), dtype)), headers=NPY)
    expected = np.pad(np.zeros((1, 1), dtype), 1, constant_values=np.dtype(dtype).type(value))
    assert np.array_equal(np.load(io.BytesIO(response.content)), expected)


def test_a_colour_constant_and_a_chunked_body_of_many_mebibytes(server):
    pixels = np.random.default_rng(5).integers(0, 256, (900, 1000, 4), np.uint8)
    query = "rows=900&columns=1000&dataType=rgba8&border=7&borderMode=constant&borderValue=102030c0"
    response = server.client.post(f"/v1/borders?{query}", content=(row.tobytes() for row in pixels), headers=RAW)
    expected = np.full_like(pixels, (0x10, 0x20, 0x30, 0xC0))
    expected[7:-7, 7:-7] = pixels[7:-7, 7:-7]
    assert response.content == expected.tobytes()


SQUARE = "rows=4&columns=4&dataType=uint8"


@pytest.mark.parametrize(
    ("query", "body", "field"),
    [
        (f"{SQUARE}&border=2", bytes(16), "border"),
        (f"{SQUARE}&border=1&startX=0", bytes(16), "startX"),
        (f"{SQUARE}&border=1&height=3", bytes(16), "height"),
        (f"{SQUARE}&border=1&offset=1", bytes(16), "body"),
        (f"{SQUARE}&border=1&rowBytes=3", bytes(16), "rowBytes"),
        (f"{SQUARE}&border=1&borderValue=256", bytes(16), "borderValue"),
        (f"{SQUARE}&border=1&matrices=4294967296&matrixBytes=4294967296", bytes(16), "body"),
        (f"{SQUARE}&border=1&device=none", bytes(16), "device"),
        ("rows=4&columns=4&dataType=int32&elementBytes=2", bytes(64), "elementBytes"),
        ("rows=4&columns=4", bytes(16), "dataType"),
        ("border=1", npy_bytes(np.zeros((5, 5, 3))), "channelsLast"),
        ("border=1&channelsLast=true", npy_bytes(np.zeros((5, 5))), "channelsLast"),
        ("border=1&rowBytes=40", npy_bytes(np.zeros((5, 5))), "rowBytes"),
        ("border=1", npy_bytes(np.zeros((5, 5)))[:-1], "body"),
        ("border=1", npy_bytes(np.zeros(5)), "body"),
        ("border=1", npy_bytes(np.zeros((5, 5), object)), "body"),
        ("border=1", npy_bytes(np.zeros((5, 5))).replace(b"}", b"("), "body"),
        ("border=1", b"", "body"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_does_not_fit_is_refused(server, query, body, field):
    response = server.client.post(f"/v1/borders?borderMode=constant&{query}", content=body)
    assert response.status_code == 422
    assert [error["field"] for error in response.json()["errors"]] == [field]
