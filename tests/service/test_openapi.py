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
