import contextlib

import pytest

from tests.support.server import Server


@pytest.fixture(scope="session")
def cache_dir(request):
    """One cache folder for all servers and all runs, so that each kernel is compiled once."""
    return request.config.cache.mkdir("tilebrot")


@contextlib.contextmanager
def _servers(tmp_path_factory, cache_dir):
    with contextlib.ExitStack() as running:

        def start(*arguments, **settings):
            log_path = tmp_path_factory.mktemp("server") / "log"
            server = Server(log_path, *arguments, **{"cache_dir": cache_dir} | settings).start()
            running.callback(server.stop)
            return server

        yield start


@pytest.fixture(scope="session")
def server(tmp_path_factory, cache_dir):
    """A server with one process and default settings, shared by all tests that leave it whole."""
    with _servers(tmp_path_factory, cache_dir) as start:
        yield start()


@pytest.fixture
def start_server(tmp_path_factory, cache_dir):
    """`start_server(*arguments, env={...}, **settings)` gives a server that is stopped after the test."""
    with _servers(tmp_path_factory, cache_dir) as start:
        yield start


@pytest.fixture(scope="module")
def start_module_server(tmp_path_factory, cache_dir):
    """The same as `start_server`, for a server that lasts as long as the module's tests."""
    with _servers(tmp_path_factory, cache_dir) as start:
        yield start
