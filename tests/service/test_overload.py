"""Admission, deadlines, and clients that leave or dawdle."""

import contextlib
import socket
import time

import pytest

from tests.support.server import ENDLESS, wait_until

REGION = {"re": -0.6, "im": 0.45, "span": 0.7}
MIB = 2**20


@pytest.fixture(scope="module")
def small_server(start_module_server):
    return start_module_server(reserve_samples=2 * 256**2, budget_samples=2**21, budget_bytes="64MiB", client_seconds=2)


@pytest.fixture
def tight(small_server):
    """A server with room for two tiles and one large render, which each test must leave idle."""
    yield small_server
    for gauge in ("renders_in_progress", "queue_depth", "budget_samples", "budget_bytes"):
        wait_until(lambda gauge=gauge: small_server.metric(gauge) == 0)


def assert_overloaded(response):
    assert response.status_code == 503 and int(response.headers["retry-after"]) > 0


def test_the_excess_of_light_work_is_refused_until_clients_leave(tight):
    left = tight.metric("requests_total", status="499")
    cached = tight.client.get("/v1/tiles/2/1/1.png")
    with (
        tight.send("GET", f"/v1/tiles/9/256/256.raw?{ENDLESS}"),
        tight.send("GET", f"/v1/tiles/9/255/256.raw?{ENDLESS}"),
    ):
        wait_until(lambda: tight.metric("renders_in_progress") == 2)
        assert_overloaded(tight.client.get("/v1/tiles/2/1/2.png"))
        assert tight.client.get("/health").status_code == 200
        assert tight.client.get("/v1/tiles/2/1/1.png").content == cached.content
    wait_until(
        lambda: tight.metric("requests_total", status="499") == left + 2 and not tight.metric("renders_in_progress")
    )
    assert tight.client.get("/v1/tiles/2/1/2.png").status_code == 200


def test_a_large_render_keeps_out_other_large_ones_only(tight):
    with tight.send("GET", f"/v1/tiles/9/256/256.raw?tileSize=2048&{ENDLESS}"):  # more than the whole budget
        wait_until(lambda: tight.metric("budget_samples"))
        assert_overloaded(tight.render(REGION, 1100, 1100))
        assert tight.render(REGION, 200, 200, maxIterations=50).status_code == 200


def test_a_tile_with_a_large_body_is_served_while_the_budget_is_spent(tight):
    head = "POST", "/v1/borders?borderMode=constant", b"\x93NUMPY"
    with tight.send(*head, length=48 * MIB), tight.send(*head, length=16 * MIB):
        wait_until(lambda: tight.metric("budget_bytes") == 64 * MIB)
        tile = tight.client.get("/v1/tiles/0/0/0.raw?tileSize=512&value=smooth&dataType=float64&maxIterations=9")
        assert (tile.status_code, len(tile.content)) == (200, 2 * MIB)


def test_a_client_that_pipelines_and_leaves_stops_its_work(tight):
    with tight.send("GET", f"/v1/tiles/9/256/256.raw?{ENDLESS}") as client:
        client.sendall(b"GET /health HTTP/1.1\r\n\r\n" * 3)
        wait_until(lambda: tight.metric("renders_in_progress"))
    wait_until(lambda: not tight.metric("renders_in_progress"), 30)  # long before the deadline


def test_a_slow_upload_is_dropped(tight):
    with tight.send("POST", "/v1/borders?borderMode=constant", b"\x93NUMPY", length=40 * MIB) as upload:
        assert upload.recv(12) == b"HTTP/1.1 408"


def test_a_client_that_does_not_read_is_dropped(tight):
    with tight.send("GET", f"/v1/tiles/0/9/9.raw?rowBytes={160 * 1024}") as reader:
        assert reader.recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: tight.metric("budget_bytes") == 0)
        received = 0
        with contextlib.suppress(ConnectionResetError):
            while chunk := reader.recv(MIB):
                received += len(chunk)
        assert received < 39 * MIB


def test_a_head_that_never_ends_is_dropped(tight):
    with socket.create_connection(("127.0.0.1", tight.port), timeout=30) as slow:
        slow.sendall(b"GET /health HTTP/1.1\r\n")
        with contextlib.suppress(ConnectionResetError):
            assert slow.recv(1) == b""
    with socket.create_connection(("127.0.0.1", tight.port), timeout=30) as vast, pytest.raises(ConnectionError):
        vast.sendall(b"GET /health HTTP/1.1\r\nx: " + b"x" * 64 * MIB)


def test_a_deadline_stops_the_work_and_tells_how_far_the_orbit_got(start_server):
    server = start_server(deadline_seconds=1)
    wait_until(lambda: server.render({"re": 0, "im": 1, "span": "1e-40"}, 2, 2).is_success)  # the deep kernel is ready
    late = server.client.get(f"/v1/tiles/9/256/256.raw?{ENDLESS}")
    assert late.status_code == 504 and "progress" not in late.json()
    wait_until(lambda: server.metric("queue_depth") == 0)

    # Just off the cusp a point takes some 1e8 steps to escape, and at this depth each is slow.
    deep = {"re": "0.250000000000001", "im": f"{time.time_ns()}e-50", "span": "1e-9000"}  # which no run has cached
    progress = []

    def advances():
        response = server.render(deep, 2, 2, value="count", maxIterations=10**7)
        assert response.status_code == 504 and response.headers["retry-after"]
        progress.append(response.json()["progress"])
        return 0 < progress[0] < progress[-1] or (not progress[0] and progress.clear())

    wait_until(advances)
