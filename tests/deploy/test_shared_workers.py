"""Several HTTP processes with one worker between them."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.deploy import work
from tests.support.server import PATIENCE, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are found through /proc")


@pytest.fixture(scope="module")
def server(start_module_server):
    return start_module_server(processes=2, workers=1, cache_bytes=0)


def check_tiles(server, count=12):
    """Each on a connection of its own, so that every process gets some."""

    def check(index):
        with httpx.Client(base_url=server.url, timeout=PATIENCE, trust_env=False) as client:
            work.check_tile(client, work.tile_near_i(4 + index % 3))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(check, range(count)))


def http_processes(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if any("httptools" in region.path for region in child.memory_maps())]


def test_a_lost_worker_is_replaced_once_and_costs_no_process(server):
    check_tiles(server)
    [worker], before = work.workers(server), http_processes(server)
    worker.kill()
    check_tiles(server)
    assert len(work.workers(server)) == 1
    assert server.metric("worker_restarts_total") == 1
    assert http_processes(server) == before


def test_a_lost_process_takes_its_work_with_it_and_leaves_the_worker(server):
    workers, lost = work.workers(server), http_processes(server)
    with work.abandoned(server.client.base_url, work.LARGEST):
        work.wait_for_launch(server)
        for process in lost:
            process.send_signal(signal.SIGKILL)
        wait_until(lambda: not work.alive(lost))
        check_tiles(server)
        wait_until(lambda: work.is_idle(server))
    assert work.workers(server) == workers
