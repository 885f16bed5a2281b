"""Faults, keys and proxies."""

import contextlib
import json

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from tests.deploy.proxy import missing_programs, proxy_for
from tests.support.server import wait_until
from tests.viewer.browser import QUICK

PREFIX = "/maps/fractal"


@pytest.fixture(scope="module")
def guarded(start_module_server):
    return start_module_server(api_keys="open-sesame", public_url=f"https://tilebrot.example{PREFIX}")


def problem(status, wait=0, **members):
    """An answer such as the service itself gives."""
    body = json.dumps({"status": status, "detail": "It went wrong", "errors": []} | members)
    headers = {"Retry-After": str(wait), "X-Request-Id": "1"}
    return {"status": status, "body": body, "content_type": "application/problem+json", "headers": headers}


@contextlib.contextmanager
def frozen(server):
    family = [psutil.Process(server.process.pid), *server.descendants()]
    for process in family:
        process.suspend()
    try:
        yield
    finally:
        for process in family:
            process.resume()


def is_whole(viewer):
    return (viewer.settle().pixels()[..., 3] == 255).all()


def give_key(viewer, key):
    viewer.page.get_by_label("API key").fill(key)
    viewer.page.keyboard.press("Enter")


def test_the_view_mends_itself_after_overload(calm, server):
    calm.page.route("**/v1/tiles/**", lambda route: route.fulfill(**problem(503)))
    calm.open(server.url, **QUICK)
    expect(calm.page.get_by_role("status")).to_contain_text("busy")
    calm.page.unroute_all()
    assert is_whole(calm)
    expect(calm.page.locator("#status")).to_be_empty()
    calm.excuse_failed_requests()


def test_no_request_is_sent_while_a_429_asks_for_rest(calm, server):
    calm.open(server.url, **QUICK).settle().page.clock.install()
    calm.page.route("**/v1/tiles/**", lambda route: route.fulfill(**problem(429, wait=3600)))
    calm.page.keyboard.press("+")
    expect(calm.page.get_by_role("status")).to_contain_text("busy")
    calm.page.unroute_all()
    asked = len(calm.tiles)
    calm.page.keyboard.press("+")
    calm.page.clock.fast_forward("50:00")
    calm.frames(5)
    assert len(calm.tiles) == asked
    calm.page.clock.fast_forward("11:00")
    assert is_whole(calm)
    calm.excuse_failed_requests()


def test_a_proxys_own_error_page_is_waited_out(calm, server):
    calm.page.route("**/v1/tiles/**", lambda route: route.fulfill(status=500, body="<h1>Oops</h1>"))
    calm.open(server.url, **QUICK)
    expect(calm.page.get_by_role("status")).to_contain_text("not answering")
    calm.page.unroute_all()
    assert is_whole(calm)
    calm.excuse_failed_requests()


def test_a_frozen_service_is_told_from_a_slow_one_and_the_view_mends_itself(calm, guarded):
    calm.open(guarded.url + PREFIX, **QUICK)
    give_key(calm, "open-sesame")
    calm.settle()
    with frozen(guarded):
        calm.page.keyboard.press("+")
        expect(calm.page.get_by_role("status")).to_contain_text("not answering")
    assert is_whole(calm)
    expect(calm.page.locator("#status")).to_be_empty()
    calm.excuse_failed_requests()


@pytest.mark.skipif(bool(missing_programs()), reason="needs haproxy and dnsmasq on PATH")
def test_the_view_mends_itself_after_an_outage_behind_haproxy(calm, guarded):
    statuses = set()
    calm.page.on("response", lambda response: "/v1/tiles/" in response.url and statuses.add(response.status))
    with proxy_for(["127.0.0.1"], guarded.port, PROXY_TIMEOUT="2s") as proxy:
        wait_until(lambda: proxy.get("/health").status_code == 200)
        calm.open(str(proxy.base_url).rstrip("/") + PREFIX, **QUICK)
        give_key(calm, "open-sesame")
        calm.settle()
        with frozen(guarded):
            calm.page.keyboard.press("+")
            calm.until(lambda: 504 in statuses)
            expect(calm.page.get_by_role("status")).to_contain_text("not answering")
        assert is_whole(calm)
        expect(calm.page.locator("#messages")).to_have_text("")
    calm.excuse_failed_requests()


def test_public_urls_need_no_key_and_copied_code_holds_none(new_viewer, guarded):
    viewer = new_viewer(permissions=["clipboard-read", "clipboard-write"]).open(guarded.url + PREFIX, **QUICK)
    give_key(viewer, "open-sesame")
    viewer.settle().panel("Share")
    for is_public, status in [(False, 401), (True, 200)]:
        viewer.page.get_by_label("Public").set_checked(is_public)
        viewer.press("Open elsewhere")
        url = viewer.page.get_by_role("textbox", name="TileJSON").input_value()
        assert httpx.get(url.replace("https://tilebrot.example", guarded.url), trust_env=False).status_code == status
    for kind in ("curl", "Python"):
        code = viewer.copied(f"Copy as {kind}")
        assert "TILEBROT_BEARER" in code
        assert "sesame" not in code
    viewer.excuse_failed_requests()


def test_a_deadline_is_waited_out_while_an_orbit_advances_and_reported_otherwise(calm, server):
    members = {"progress": 0.25}
    calm.page.route("**/v1/tiles/**", lambda route: route.fulfill(**problem(504, **members)))
    calm.open(server.url, **QUICK)
    expect(calm.page.get_by_role("status")).to_contain_text("reference orbit: 25%")
    members["progress"] = 0.5
    expect(calm.page.get_by_role("status")).to_contain_text("reference orbit: 50%")
    members.clear()
    expect(calm.page.get_by_role("alert")).to_contain_text("It went wrong")
    calm.settle()
    calm.page.unroute_all()
    calm.press("Try again")
    assert is_whole(calm)
    calm.excuse_failed_requests()


def test_a_refused_setting_is_explained_and_can_be_dropped(calm, server):
    calm.open(server.url, **QUICK, palette="<i>plaid</i>").settle()
    expect(calm.page.get_by_role("alert")).to_contain_text("palette")
    assert calm.page.locator("#messages i").count() == 0
    assert "/v1/" not in calm.page.get_by_role("alert").inner_text()
    with calm.moving():
        calm.page.get_by_role("button", name="Use the default").press("Enter")
    expect(calm.page.get_by_role("application")).to_be_focused()
    assert "palette" not in calm.link
    assert is_whole(calm)
    calm.excuse_failed_requests()


def test_a_broken_link_is_explained_and_the_whole_set_shown(calm, server):
    calm.open(server.url, re="0.1.2")
    expect(calm.page.get_by_role("alert")).to_contain_text("re: “0.1.2” is not a number")
    assert is_whole(calm)


def test_it_asks_for_a_key_behind_a_prefix_and_mends_itself_after_a_restart(calm, guarded):
    calm.open(guarded.url + PREFIX, **QUICK)
    give_key(calm, "guess")
    expect(calm.page.get_by_role("alert")).to_contain_text("not accepted")
    give_key(calm, " open-sesame ")
    assert is_whole(calm)
    calm.page.reload()
    assert is_whole(calm)

    guarded.stop()
    calm.open(guarded.url + PREFIX, **QUICK, palette="ember")
    expect(calm.page.get_by_role("status")).to_contain_text("not answering")
    guarded.start()
    assert is_whole(calm)
    urls = [calm.page.url, *(request.url for request in calm.requests)]
    assert all(url.startswith(f"{guarded.url}{PREFIX}/") and "sesame" not in url for url in urls)
    calm.excuse_failed_requests()


def test_a_prefix_typed_without_its_slash_gains_one(calm, server):
    def strip_prefix(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace(PREFIX, "")))

    calm.page.route(f"**{PREFIX}", strip_prefix)
    calm.page.route(f"**{PREFIX}/**", strip_prefix)
    calm.page.goto(f"{server.url}{PREFIX}#re=1&im=1&span=0.1", wait_until="commit")
    calm.until(lambda: calm.tiles)
    assert is_whole(calm)
    assert calm.page.url == f"{server.url}{PREFIX}/#re=1&im=1&span=0.1"
    calm.errors.clear()  # the first page's files were asked for at the wrong address


def test_the_page_has_a_strict_policy_and_its_files_are_revalidated(server):
    policy = server.client.get("/").headers["content-security-policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
    script = server.client.get("/viewer/main.js")
    assert script.headers["content-type"].startswith("text/javascript")
    assert server.client.get("/viewer/main.js", headers={"If-None-Match": script.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("path", ["missing.js", "%2e%2e/app.py", "map", "%00", "x" * 5000])
def test_nothing_else_is_served(server, path):
    assert server.client.get(f"/viewer/{path}").status_code == 404
