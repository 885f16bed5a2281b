import json
import re
import subprocess
import sys

import pytest

from tests.support.server import environment
from tilebrot_gpu.devices.discovery import discover, select
from tilebrot_gpu.errors import NoDeviceError


def tilebrot(*arguments, **settings):
    command = [sys.executable, "-m", "tilebrot_service", *arguments]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, check=True).stdout


def test_keys_are_safe_in_urls_and_the_same_in_another_process():
    keys = [device.key for device in discover()]
    assert all(re.fullmatch(r"[a-z0-9-]+", key) for key in keys)
    listed = json.loads(tilebrot("devices", "--json"))
    assert [device["key"] for device in listed["devices"]] == keys
    assert listed["best"] == keys[0]
    assert [line.split()[0] for line in tilebrot("devices").splitlines()[1:]] == keys


def test_devices_are_chosen_by_type_or_key():
    devices = discover()
    assert select(devices, []) == devices
    assert select(devices, [f" {devices[0].key.upper()} "]) == devices[:1]
    assert devices[0] in select(devices, ["nothing", devices[0].type])
    with pytest.raises(NoDeviceError, match=devices[0].key):
        select(devices, ["nothing"])


def test_the_benchmark_agrees_with_the_textbook_kernel(cache_dir):
    best = discover()[0].key
    (result,) = json.loads(tilebrot("bench", "SOFT", "--json", "--devices", best, cache_dir=cache_dir))
    assert (result["device"], result["benchmark"]) == (best, "soft")
    assert result["equalCounts"] > 0.999
