"""However the service ends, it leaves no process and no shared memory."""

import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.deploy import work
from tests.support.server import PATIENCE, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are found through /proc")


@contextlib.contextmanager
def leaving_nothing(server):
    processes = work.family(server)
    # Semaphores are files in /dev/shm too.
    shared = {region.path for each in processes for region in each.memory_maps() if region.path.startswith("/dev/shm/")}
    try:
        yield
        wait_until(lambda: not work.alive(processes), 60)
        assert not [path for path in shared if Path(path).exists()]
    finally:
        for process in work.alive(processes):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def test_sigterm_to_every_process_lets_a_render_finish(start_server):
    """systemd and Ctrl-C signal the workers as well as their parent."""
    server = start_server(processes=2, drain_seconds=PATIENCE)

    def render():
        return server.render(work.BUSY, 1000, 1000, maxIterations=100_000, format="raw")

    expected = render().raise_for_status().content
    with ThreadPoolExecutor() as threads, leaving_nothing(server):
        picture = work.under_way(server, threads, render)
        for process in work.family(server):
            process.terminate()
        assert picture.result().content == expected
        assert server.process.wait(PATIENCE) == 0
    assert "being replaced" not in server.log


@pytest.mark.parametrize("processes", [1, 2])
def test_sigkill_of_the_parent_ends_busy_and_hung_children(start_server, processes):
    server = start_server(processes=processes)
    url = server.client.base_url
    with work.abandoned(url, work.ENDLESS_ORBIT), work.abandoned(url, work.LARGEST):
        work.wait_for_launch(server)
        with leaving_nothing(server):
            work.workers(server)[0].suspend()
            server.process.kill()
