"""The OpenAPI document, the service that it describes, and /docs."""

import re
import subprocess
import sys


def test_docs_load_nothing_from_elsewhere(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.client.get("/docs").text)
    assert len(links) == 3
    for link in links:
        assert ":" not in link and not link.startswith("/")
        assert server.client.get(f"/{link}").status_code == 200


def test_the_documents_render_examples_work(server):
    operation = server.client.get("/openapi.json").json()["paths"]["/v1/render"]["post"]
    examples = operation["requestBody"]["content"]["application/json"]["examples"]
    assert {server.client.post("/v1/render", json=each["value"]).status_code for each in examples.values()} == {200}


def test_no_field_of_a_body_has_a_default_that_a_generator_would_require(server):
    schemas = server.client.get("/openapi.json").json()["components"]["schemas"]
    for name in "RenderRequest", "PyramidRequest", "MinibrotQuery", "CenterRegion", "Descriptor", "BorderFields":
        assert not any("default" in field for field in schemas[name]["properties"].values())
    assert {"$ref": "#/components/schemas/PlaceRequest"} in schemas["Location"]["properties"]["request"]["anyOf"]


def test_a_generated_python_client_works(server, tmp_path, monkeypatch):
    (tmp_path / "openapi.json").write_bytes(server.client.get("/openapi.json").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')  # they only tidy the code
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--path=openapi.json", "--fail-on-warning"]
    subprocess.run(
        [*command, "--meta=none", "--output-path=generated", "--config=config.json"], cwd=tmp_path, check=True
    )
    monkeypatch.syspath_prepend(tmp_path)
    from generated import Client, models, types
    from generated.api.files import read_location_file
    from generated.api.pyramids import get_xyz_tile, make_pyramid
    from generated.api.rendering import get_tile, render

    client = Client(server.url, httpx_args={"trust_env": False})
    body = models.RenderRequest(region=models.CenterRegion("-0.5", "0", "3"), descriptor=models.Descriptor(9, 16))
    picture = render.sync(client=client, body=body)
    [location] = read_location_file.sync(client=client, body=types.File(picture.payload)).locations
    assert (location.request.region.span, location.request.descriptor.columns) == ("3", 16)
    assert (
        "/xyz/"
        in make_pyramid.sync(client=client, body=models.PyramidRequest.from_dict(location.request.to_dict())).xyz
    )
    tile = get_tile.sync(1, 0, 1, models.GetTileExtension.PNG, client=client).payload.read()
    assert tile == get_xyz_tile.sync("home", 1, 0, 1, models.GetXyzTileExtension.PNG, client=client).payload.read()


def test_schemathesis_finds_no_server_error_and_no_breach(start_server, tmp_path):
    # The limits keep whatever it invents quick to render.
    server = start_server(max_pixels=300**2, max_iterations=2000, max_digits=60, min_span="1e-40", max_zoom=100)
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{server.url}/openapi.json",
    ]
    command += ["--exclude-checks", "positive_data_acceptance"]  # a schema cannot say which fields go together
    command += ["--phases", "examples,fuzzing", "--max-examples", "12", "--seed", "1", "--request-timeout", "120"]
    command += ["--suppress-health-check", "all", "--no-color"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert server.metric("requests_total") > 100
