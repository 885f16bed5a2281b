"""Faults, keys and proxies."""

import json

import pytest
from playwright.sync_api import expect

QUICK = {"re": "-0.75", "im": "0.25", "span": "2", "maxIterations": 50}
PREFIX = "/maps/fractal"


@pytest.fixture(scope="module")
def guarded(start_module_server):
    return start_module_server(api_keys="open-sesame", public_url=f"https://tilebrot.example{PREFIX}")


def problem(status, **members):
    body = json.dumps({"status": status, "detail": "It went wrong", "errors": []} | members)
    return {"status": status, "body": body, "content_type": "application/problem+json", "headers": {"Retry-After": "0"}}


def excuse_failed_requests(viewer):
    """Chromium itself logs each request that fails."""
    viewer.errors[:] = [error for error in viewer.errors if not error.startswith("Failed to load resource")]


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
    excuse_failed_requests(calm)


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
    excuse_failed_requests(calm)


def test_a_refused_setting_is_explained_and_can_be_dropped(calm, server):
    calm.open(server.url, **QUICK, palette="<i>plaid</i>").settle()
    expect(calm.page.get_by_role("alert")).to_contain_text("palette")
    assert calm.page.locator("#messages i").count() == 0
    with calm.moving():
        calm.press("Use the default")
    assert "palette" not in calm.link
    assert is_whole(calm)
    excuse_failed_requests(calm)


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
    excuse_failed_requests(calm)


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
