"""Keys, CORS, links behind proxies, and logs."""

import json

import pytest

from tests.support.server import wait_until

KEY = {"authorization": "bearer second-key"}
TILE = "/v1/tiles/0/0/0.png?tileSize=4"
PROXIED = {"x-forwarded-proto": "https", "x-forwarded-host": "maps.example, inner", "x-forwarded-prefix": "/m/"}


@pytest.fixture(scope="module")
def guarded(start_module_server):
    return start_module_server(
        api_keys="first-key, second-key",
        cors_origins="https://App.example/",
        public_url="https://example.org/fractal/",
    )


def root_url(server, headers):
    return server.client.get("/openapi.json", headers=headers).json()["servers"][0]["url"]


@pytest.mark.parametrize("path", [TILE, "/v1/devices", "/metrics", "/fractal/v1/devices", "/%761/devices"])
def test_a_key_is_required(guarded, path):
    for headers in ({}, {"authorization": "Bearer second"}, {"authorization": "Basic second-key"}):
        refused = guarded.client.get(path, headers=headers)
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    assert guarded.client.get(path, headers=KEY).status_code == 200
    assert "second-key" not in guarded.log


def test_what_needs_no_key(guarded):
    assert {guarded.client.get(path).status_code for path in ("/", "/health", "/docs", "/openapi.json")} == {200}


def test_keyed_tiles_stay_out_of_shared_caches(guarded, server):
    assert guarded.client.get(TILE, headers=KEY).headers["cache-control"].startswith("private")
    assert server.client.get(TILE).headers["cache-control"].startswith("public")


def test_any_page_may_get_and_read_our_headers(server):
    response = server.client.get(TILE, headers={"origin": "https://anywhere.example"})
    assert response.headers["access-control-allow-origin"] == "*"
    exposed = response.headers["access-control-expose-headers"].lower().split(", ")
    ours = {name for name in response.headers if name.startswith("x-")} - {"x-content-type-options"}
    assert ours | {"etag", "server-timing"} <= set(exposed)


@pytest.mark.parametrize(
    ("method", "origin", "allowed"),
    [
        ("GET", "https://other.example", "*"),
        ("POST", "https://app.example", "https://app.example"),
        ("POST", "https://other.example", None),
    ],
)
def test_only_listed_pages_may_post(guarded, method, origin, allowed):
    asked = {"origin": origin, "access-control-request-method": method}
    preflight = guarded.client.options("/v1/render", headers=asked)
    assert preflight.headers.get("access-control-allow-origin") == allowed
    assert preflight.status_code == (204 if allowed else 403)
    actual = guarded.client.request(method, "/v1/render", headers={"origin": origin})
    assert actual.headers.get("access-control-allow-origin") == allowed


def test_links_follow_a_trusted_proxy(server):
    assert root_url(server, {}) == server.url
    assert root_url(server, PROXIED) == "https://maps.example/m"
    assert root_url(server, {"forwarded": 'for=1.2.3.4;Proto=https;host="[::1]:8443"'}) == "https://[::1]:8443"
    assert root_url(server, {"x-forwarded-host": "a/<b>", "x-forwarded-prefix": '//"'}) == server.url


def test_the_public_url_overrides_proxies_and_its_prefix_may_stay_on(guarded):
    assert root_url(guarded, PROXIED) == "https://example.org/fractal"
    assert guarded.client.get("/fractal/health").status_code == 200
    assert guarded.client.get("/fractal").headers["location"] == "/fractal/"


def test_the_log_is_json_and_has_the_request_id(server):
    own = server.client.get("/v1/no%0Athing", headers={"x-request-id": "from-the-proxy"})
    given = server.client.get("/v1/nothing", headers={"x-request-id": 'not "an" id'})
    assert own.headers["x-request-id"] == "from-the-proxy" and " " not in given.headers["x-request-id"]
    wait_until(lambda: given.headers["x-request-id"] in server.log)
    (entry,) = (json.loads(line) for line in server.log.splitlines() if "from-the-proxy" in line)
    assert (entry["path"], entry["status"], entry["level"]) == ("/v1/no\nthing", 404, "info")
