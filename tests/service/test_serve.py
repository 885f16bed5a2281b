"""`tilebrot serve`: its settings, its processes and its end."""

import json
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.support.server import ENDLESS, PATIENCE, environment, wait_until
from tilebrot_service import machine
from tilebrot_service.runtime.supervisor import allow_open_files
from tilebrot_service.settings import Settings, load_settings


def failed_start(*arguments, **settings):
    command = [sys.executable, "-m", "tilebrot_service", "serve", *arguments]
    result = subprocess.run(
        command, env=environment(port=0, **settings), capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    return result.stderr


def test_a_wrong_setting_stops_the_start_and_is_named():
    assert "did you mean TILEBROT_API_KEYS?" in failed_start(api_key="secret")
    assert "TILEBROT_CACHE_BYTES" in failed_start(cache_bytes="plenty")
    assert "no-such-key" in failed_start("--devices", "no-such-key")


def test_the_command_line_imports_nothing_heavy():
    script = "import sys, tilebrot_service.cli.serve; print({'numpy', 'pydantic', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/memory.max": "1048576", "a/b/memory.max": "max", "a/b/cpu.max": "50000 100000"}),
        (
            "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1",
            {"memory/memory.limit_in_bytes": "1048576", "cpu/cpu.cfs_quota_us": "9", "cpu/cpu.cfs_period_us": "10"},
        ),
    ],
)
def test_a_containers_limits_are_found(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    assert (machine.memory_bytes.__wrapped__(), machine.cores.__wrapped__()) == (2**20, 1)


def test_what_kubernetes_says_of_a_service_named_tilebrot_is_no_setting(monkeypatch, caplog):
    address = "tcp://10.96.0.7:80"
    links = {"PORT": address, "PORT_80_TCP": address, "PORT_80_TCP_PORT": "80", "PORT_80_TCP_ADDR": "10.96.0.7"}
    for name, value in (links | {"SERVICE_HOST": "10.96.0.7", "SERVICE_PORT": "80", "CACHE_PORT": address}).items():
        monkeypatch.setenv(f"TILEBROT_{name}", value)
    assert (load_settings().port, load_settings(port=9).port, caplog.text) == (8000, 9, "")


def test_windows_gets_one_process(monkeypatch):
    settings = Settings(processes=4)
    monkeypatch.setattr(sys, "platform", "win32")
    assert settings.process_count([]) == 1


@pytest.mark.parametrize(("hard", "wanted"), [(4096, 4096), (resource.RLIM_INFINITY, 10_240)], ids=["Linux", "macOS"])
def test_the_limit_on_open_files_is_raised(monkeypatch, hard, wanted):
    asked = []
    monkeypatch.setattr(resource, "getrlimit", lambda _: (256, hard))
    monkeypatch.setattr(resource, "setrlimit", lambda _, limits: asked.append(limits))
    allow_open_files()
    assert asked == [(wanted, hard)]


def all_gone(processes):
    def gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(gone, processes))


def test_sigterm_drains_and_leaves_nothing(start_server):
    server = start_server(drain_seconds=2, trusted_proxies="10.0.0.0/8", something_else="1")
    assert "TILEBROT_SOMETHING_ELSE is not a setting" in server.log
    untrusted = server.client.get("/openapi.json", headers={"x-forwarded-host": "evil.example"})
    assert untrusted.json()["servers"] == [{"url": server.url}]
    for query in ("", "juliaRe=0&juliaIm=0"):  # so that no kernel is compiled while time is short
        server.client.get(f"/v1/tiles/9/256/256.raw?tileSize=2&{query}").raise_for_status()
    body = json.dumps(
        {"region": {"re": 0, "im": 0, "span": 1}, "descriptor": {"rows": 2, "columns": 2}, "format": "raw"}
    )
    with (
        server.send("GET", f"/v1/tiles/9/256/256.raw?{ENDLESS}") as endless,
        server.send("POST", "/v1/render", length=len(body)) as unfinished,
    ):
        wait_until(lambda: server.metric("renders_in_progress") == 1)
        family = server.descendants()
        server.process.terminate()
        wait_until(lambda: not listens(server))
        unfinished.sendall(body.encode())
        assert unfinished.recv(12) == b"HTTP/1.1 200"
        assert endless.recv(12) == b"HTTP/1.1 503"
    assert server.process.wait(PATIENCE) == 0
    wait_until(lambda: all_gone(family))


def listens(server):
    return any(each.status == psutil.CONN_LISTEN for each in psutil.Process(server.process.pid).net_connections())


@pytest.fixture
def pair(start_server):
    return start_server("--processes", "2", budget_samples=2**21)


class TestTwoProcesses:
    def test_connections_spread_and_metrics_add_up(self, pair):
        def serving_process(_):
            response = httpx.get(f"{pair.url}/v1/devices", timeout=PATIENCE, trust_env=False, verify=False)
            return response.headers["x-request-id"].partition("-")[0]

        with ThreadPoolExecutor(4) as threads:
            assert len(set(threads.map(serving_process, range(40)))) == 2
        wait_until(lambda: pair.metric("requests_total", route="/v1/devices", status="200") == 40)

    def test_a_second_service_cannot_share_the_port(self, pair):
        assert "cannot listen" in failed_start("--port", str(pair.port), "--processes", "2")

    def test_a_killed_process_is_replaced_and_gives_back_its_budget(self, pair):
        with pair.send("GET", f"/v1/tiles/9/256/256.raw?tileSize=2048&{ENDLESS}") as large:
            wait_until(lambda: pair.metric("budget_samples"))
            for _ in range(12):  # whichever process they reach
                with pair.send("GET", "/v1/tiles/0/9/9.raw?tileSize=1100") as other:
                    assert other.recv(12) == b"HTTP/1.1 503"
            (holder,) = (
                process
                for process in pair.descendants()
                if large.getsockname() in [each.raddr for each in process.net_connections()]
            )
            orphans = holder.children(recursive=True)
            holder.kill()
        wait_until(lambda: all_gone([holder, *orphans]))
        wait_until(lambda: pair.metric("process_starts_total") == 3 and pair.metric("healthy_processes") == 2)
        assert pair.client.get("/v1/tiles/0/9/9.raw?tileSize=1100").status_code == 200

    def test_nothing_outlives_a_killed_parent(self, pair):
        with pair.send("GET", f"/v1/tiles/9/256/256.raw?{ENDLESS}"):
            wait_until(lambda: pair.metric("renders_in_progress"))
            family = pair.descendants()
            pair.process.kill()
            assert len(family) >= 4 and wait_until(lambda: all_gone(family), 20)
