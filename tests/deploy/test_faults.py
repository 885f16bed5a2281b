"""Workers that die or hang, requests that kill them, and clients that leave."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.deploy import work
from tests.support.server import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are found through /proc")

SHALLOW, DEEP = work.tile_near_i(8), work.tile_near_i(90)
FATAL_LIMIT = 6666


@pytest.fixture(scope="module")
def outage(tmp_path_factory):
    return tmp_path_factory.mktemp("driver") / "outage"


@pytest.fixture(scope="module")
def server(start_module_server, outage):
    return start_module_server(env={"PYTHONPATH": str(Path(__file__).parent / "faulty"), "DRIVER_OUTAGE": str(outage)})


def slow_picture(server):
    """Several bands, each of many launches."""
    return server.render(work.BUSY, 1100, 1000, maxIterations=100_000, format="raw")


@pytest.fixture(scope="module")
def undisturbed(server):
    return slow_picture(server).raise_for_status().content


@pytest.fixture
def threads():
    with ThreadPoolExecutor(8) as executor:
        yield executor


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSTOP"])
def test_a_worker_lost_in_mid_render_is_replaced_and_the_picture_is_right(server, undisturbed, threads, name):
    restarts = server.metric("worker_restarts_total")
    lost = work.workers(server)
    picture = work.under_way(server, threads, lambda: slow_picture(server))
    for worker in lost:
        worker.send_signal(signal.Signals[name])
    work.check_tile(server.client, SHALLOW)
    assert picture.result().content == undisturbed
    wait_until(lambda: not work.alive(lost))
    assert server.metric("worker_restarts_total") == restarts + len(lost)


def test_requests_that_kill_workers_fail_alone(server, undisturbed, threads):
    picture = work.under_way(server, threads, lambda: slow_picture(server))
    fatal = [threads.submit(server.render, work.BUSY, side, side, maxIterations=FATAL_LIMIT) for side in (8, 1500)]
    tiles = [threads.submit(work.check_tile, server.client, work.tile_near_i(z)) for z in range(4, 8)]
    for response in (each.result() for each in fatal):
        assert response.status_code == 500
        assert "stopped the worker" in response.json()["detail"]
    for tile in tiles:
        tile.result()
    assert picture.result().raise_for_status().content == undisturbed


def test_health_follows_whether_a_worker_can_render(server, outage):
    work.check_tile(server.client, SHALLOW)
    outage.touch()
    try:
        for worker in work.workers(server):
            worker.kill()
        wait_until(lambda: server.client.get("/health").status_code == 503)
        refusal = server.client.get(work.counts_path(SHALLOW), headers={"cache-control": "no-cache"})
        assert refusal.is_server_error
        assert "cannot be used" in refusal.json()["detail"]
    finally:
        outage.unlink()
    wait_until(lambda: server.client.get("/health").status_code == 200)
    work.check_tile(server.client, SHALLOW)


def test_a_busy_service_is_healthy_and_stops_work_for_a_client_that_left(server):
    with work.abandoned(server.client.base_url, work.LARGEST):
        work.wait_for_launch(server)
        assert server.client.get("/health").status_code == 200
        work.check_tile(server.client, SHALLOW)
        assert not work.is_idle(server)
    wait_until(lambda: work.is_idle(server))
    assert server.metric("budget_bytes") == 0


def test_an_orbit_stops_for_a_client_that_left(server):
    with work.abandoned(server.client.base_url, work.ENDLESS_ORBIT):
        wait_until(lambda: server.metric("renders_in_progress") and not work.is_idle(server))
    wait_until(lambda: work.is_idle(server))


def test_deep_tiles_outlive_every_process_under_the_service(server):
    work.check_tile(server.client, DEEP)
    for process in server.descendants():
        process.kill()
    work.check_tile(server.client, DEEP)
    work.check_tile(server.client, work.tile_near_i(200, right=1))
