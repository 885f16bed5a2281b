"""The compose files and the manual, against docker-compose and the service's own settings."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.server import environment
from tilebrot_service.settings import PREFIX, Settings

ROOT = Path(__file__).parents[2]
VARIABLES = {PREFIX + name.upper() for name in Settings.model_fields}

needs_compose = pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")


def compose_config(*variants, **settings):
    files = ["docker-compose.yml", *(f"docker-compose.{variant}.yml" for variant in variants)]
    command = ["docker-compose", *(f"--file={name}" for name in files), "config"]
    return subprocess.run(command, cwd=ROOT, env=environment(**settings), capture_output=True, text=True)


@needs_compose
def test_compose_publishes_one_port_on_loopback_and_passes_every_setting_on():
    result = compose_config(**dict.fromkeys(Settings.model_fields.keys() - {"host", "port"}, "given"))
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("ports:") == result.stdout.count("127.0.0.1") == 1
    fixed = {PREFIX + name for name in ("HOST", "PORT", "CACHE_DIR", "TRUSTED_PROXIES")}
    assert set(re.findall(r"(\w+): given", result.stdout)) == VARIABLES - fixed


@needs_compose
def test_the_gpu_variant_insists_on_a_gpu():
    result = compose_config("gpu")
    assert "driver: nvidia" in result.stdout, result.stderr
    assert "TILEBROT_DEVICES: gpu" in result.stdout


@needs_compose
def test_a_host_publishes_its_replica_only_where_it_is_told_to():
    assert "TILEBROT_HOST" in compose_config("host").stderr
    result = compose_config("gpu", "host", host="127.0.0.2")
    assert "127.0.0.2" in result.stdout, result.stderr
    assert "'*'" not in result.stdout  # anyone on the network may reach this one


def test_the_manual_has_a_row_for_every_setting():
    manual = (ROOT / "docs/deployment.md").read_text("utf-8")
    assert set(re.findall(r"^\| `(TILEBROT_\w+)` \|", manual, re.MULTILINE)) == VARIABLES
    proxy_variables = set(re.findall(r"PROXY_\w+", (ROOT / "deploy/haproxy.cfg").read_text()))
    assert set(re.findall(r"^\| `(PROXY_\w+)` \|", manual, re.MULTILINE)) == proxy_variables
