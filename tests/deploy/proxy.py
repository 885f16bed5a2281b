"""HAProxy on the shipped configuration, finding its replicas through a real name server as it does under compose."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

import httpx

from tests.support.server import PATIENCE

CONFIGURATION = Path(__file__).parents[2] / "deploy/haproxy.cfg"
PROGRAMS = ("haproxy", "dnsmasq")


def missing_programs():
    return [name for name in PROGRAMS if not shutil.which(name)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextlib.contextmanager
def _running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def proxy_for(hosts, port, **variables):
    """Yields a client of a proxy for the replicas at `port` of those loopback addresses. They may not be up yet."""
    name_port = free_port()
    name_server = [
        *("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/test/"),
        *("--bind-interfaces", "--listen-address=127.0.0.1", f"--port={name_port}"),
        *(f"--host-record=tilebrot.test,{host}" for host in hosts),
    ]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        variables |= {
            "PROXY_BIND": f"fd@{listener.fileno()}",
            "PROXY_DNS": f"127.0.0.1:{name_port}",
            "PROXY_REPLICAS": f"tilebrot.test:{port}",
        }
        with (
            _running(name_server),
            _running(["haproxy", "-db", "-f", CONFIGURATION], env=os.environ | variables, pass_fds=[listener.fileno()]),
            httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False) as client,
        ):
            yield client
