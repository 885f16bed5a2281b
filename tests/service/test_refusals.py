"""Bad input gets a problem document that names the field, and costs the service nothing."""

import http.client
import json
import urllib.request

import pytest

REGION = {"re": 0, "im": 0, "span": 1}


def assert_problem(response, status, field=None):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.headers["cache-control"] == "no-store" and "etag" not in response.headers
    problem = response.json()
    assert problem["status"] == status and problem["title"] and len(problem["detail"]) < 1000
    if field:
        assert [error["field"] for error in problem["errors"]] == [field] and field in problem["detail"]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"maxIteration": 5}, "maxIteration"),
        ({"maxIterations": 0}, "maxIterations"),
        ({"maxIterations": 2**31}, "maxIterations"),
        ({"maxIterations": True}, "maxIterations"),
        ({"maxIterations": "1e999999999"}, "maxIterations"),
        ({"escapeRadius": 1.9}, "escapeRadius"),
        ({"power": 2.5}, "power"),
        ({"juliaRe": 1}, "juliaIm"),
        ({"palette": "no-such-palette"}, "palette"),
        ({"palette": "\ud800"}, "palette"),
        ({"colorPeriod": 0}, "colorPeriod"),
        ({"value": "count", "antialias": 2}, "antialias"),
        ({"value": "count", "format": "png"}, "value"),
        ({"device": "no-such-device"}, "device"),
        ({"localSize": [4096, 4096]}, "localSize"),
        ({"localSize": [8]}, "localSize"),
        ({"region": []}, "region"),
        ({"region": [REGION, REGION]}, "format"),
        ({"region": [REGION, REGION | {"span": 0}]}, "region[1].span"),
        ({"region": REGION | {"span": "9e-10031"}}, "region.span"),
        ({"region": REGION | {"re": "1e999999999"}}, "region.re"),
        ({"region": {"cx1": 0, "cy1": 1, "cx2": 1, "cy2": 0}}, "region"),
        ({"region": {"cx1": 0, "cy1": 0, "cx2": 1, "cy2": 1, "mirror": True}}, "region"),
        ({"region": REGION | {"cx1": 0}}, "region"),
        ({"border": {"size": 4}}, "border"),
        ({"border": {"size": 1, "value": 3}}, "border.value"),
        ({"descriptor": {"matrices": 2}}, "descriptor.matrices"),
        ({"descriptor": {"rowBytes": 28}}, "descriptor.rowBytes"),
        ({"descriptor": {"rowBytes": 34}}, "descriptor.rowBytes"),
        ({"descriptor": {"rowBytes": 32, "rowAlignment": 32}}, "descriptor.rowAlignment"),
        ({"descriptor": {"matrixBytes": 260}}, "descriptor.matrixBytes"),
        ({"descriptor": {"rowBytes": 32}, "format": "npy"}, "descriptor.rowBytes"),
        ({"descriptor": {"dataType": "uint8"}, "maxIterations": 256}, "descriptor.dataType"),
        ({"descriptor": {"dataType": "float16"}, "maxIterations": 2049}, "descriptor.dataType"),
        ({"descriptor": {"dataType": "float32"}, "maxIterations": 2**24 + 1}, "descriptor.dataType"),
        ({"descriptor": {"dataType": "float16"}, "maxIterations": 65_001, "value": "smooth"}, "descriptor.dataType"),
        ({"descriptor": {"dataType": "int32"}, "value": "smooth"}, "descriptor.dataType"),
        ({"descriptor": {"dataType": "rgba8"}, "value": "count"}, "descriptor.dataType"),
        ({"descriptor": {"dataType": "int8"}, "insideValue": 128}, "insideValue"),
        ({"descriptor": {"dataType": "float16"}, "insideValue": 1e5}, "insideValue"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_renders(server, fields, field):
    body = {"region": REGION} | fields | {"descriptor": {"rows": 8, "columns": 8} | fields.get("descriptor", {})}
    assert_problem(server.client.post("/v1/render", content=json.dumps(body)), 422, field)


def test_requests_past_the_limits_launch_nothing(server):
    launches = server.metric("batch_size_count")
    for response, field in [
        (server.render(REGION, 16_385, 1), "descriptor.rows"),
        (server.render(REGION, 16_384, 4097), "descriptor"),
        (server.render([REGION] * 64, 8192, 8192, format="raw"), "descriptor"),  # 2^32 pixels
        (server.render([REGION] * 9000 + ["never read"], 100, 100, format="raw"), "descriptor"),
        (server.render(REGION | {"im": "0." + "7" * 900_000}, 1, 1), "region.im"),
        (server.render(REGION, 8192, 8192, antialias=5), "antialias"),
        (server.render(REGION, 1, 4097, antialias=16), "antialias"),
        (server.render(REGION, 4, 4, descriptor={"rowBytes": 2**62}), "descriptor.rowBytes"),
        (server.render(REGION, 1, 16_384, format="webp"), "format"),
        (server.render([REGION | {"re": "1e-19999"}] * 9000, 1, 1, format="raw"), "region[1000].re"),
    ]:
        assert_problem(response, 422)
        assert response.json()["errors"][0]["field"] == field
    assert server.metric("batch_size_count") == launches


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff\xfe\xfd", b"[" * 100_000, b'{"power": 1e99999999999999999999}'], ids=range(6)
)
def test_bodies_that_are_not_a_json_object(server, body):
    assert_problem(server.client.post("/v1/render", content=body), 422, "body")


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("0/0/0.gif", "extension"),
        ("-1/0/0.png", "z"),
        ("33301/0/0.png", "z"),
        ("1/1.5/0.png", "x"),
        ("0/0/2500001.png", "y"),
        ("0/0/0.png?tilesize=512", "tilesize"),
        ("0/0/0.png?tileSize=2049", "tileSize"),
        ("0/0/0.png?border=9000", "border"),
        ("0/0/0.png?colorPeriod=fit", "colorPeriod"),
        ("0/0/0.png?power=2&power=3", "power"),
        ("0/0/0.png?format=npy", "format"),
        ("0/0/0.png?rowBytes=1024", "rowBytes"),
        ("0/0/0.raw?rowBytes=1073741824", "rowBytes"),
        ("0/0/0.png?border=1&borderMode=constant&borderValue=red", "borderValue"),
        ("0/0/0.raw?dataType=uint8&maxIterations=1000", "dataType"),
    ],
)
def test_invalid_tiles(server, path, field):
    assert_problem(server.client.get(f"/v1/tiles/{path}"), 422, field)


def test_unknown_paths_methods_and_parameters(server):
    assert_problem(server.client.get("/v1/nothing"), 404)
    assert_problem(wrong_method := server.client.put("/v1/palettes"), 405)
    assert wrong_method.headers["allow"] == "GET, HEAD, POST"
    assert_problem(server.client.get("/v1/devices?all=1"), 422, "all")
    assert_problem(server.client.get("/v1/row-bytes?columns=8&device=none"), 422, "device")
    assert_problem(server.client.post("/v1/borders?borderMode=constant", json={}), 415, "Content-Type")


def test_a_client_that_sends_a_whole_large_body_first_still_gets_the_answer(server):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{server.url}/v1/render", bytes(2**25))
    assert refusal.value.code == 413


def test_the_rest_of_a_refused_body_is_never_taken_for_a_head(server):
    body = "\N{MINUS SIGN}\r\nupgrade: h2c\r\n".encode() * 9
    with server.send("POST", "/v1/render?unknown=1", length=len(body)) as client:
        refusal = http.client.HTTPResponse(client)
        refusal.begin()
        assert json.loads(refusal.read())["status"] == 422
        client.sendall(body + b"GET /health HTTP/1.1\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 200"


def test_a_chunked_body_stops_at_the_limit(server):
    assert_problem(server.client.post("/v1/render", content=(b" " * 2**16 for _ in range(17))), 413, "body")


@pytest.mark.parametrize(
    ("target", "headers", "status"),
    [
        ("/v1/borders?borderMode=constant", {"content-length": str(2**28 + 1)}, 413),  # and no byte of it is sent
        ("/v1/render?" + "a" * 2**16, {}, 414),
        ("/v1/render", {"content-length": "many"}, 400),
    ],
    ids=["body", "URL", "syntax"],
)
def test_what_is_refused_by_its_head_alone(server, target, headers, status):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("POST", target, headers=headers)
    response = connection.getresponse()
    assert response.status == json.loads(response.read())["status"] == status
    connection.close()
