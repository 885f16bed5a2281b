import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.deploy.work import alive
from tests.support.pool import renderer_on
from tests.support.server import environment, wait_until
from tilebrot_gpu.devices import drivers
from tilebrot_gpu.devices.discovery import discover, select
from tilebrot_gpu.devices.survey import flaw_of
from tilebrot_gpu.devices.verdicts import Verdicts
from tilebrot_gpu.errors import NoDeviceError
from tilebrot_gpu.options import Options

SYSTEM_DRIVERS = list(Path("/etc/OpenCL/vendors").glob("*.icd"))


def tilebrot(*arguments, **settings):
    command = [sys.executable, "-m", "tilebrot_service", *arguments]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, check=True).stdout


def test_keys_are_safe_in_urls_and_the_same_in_another_process(tmp_path):
    keys = [device.key for device in discover()]
    assert all(re.fullmatch(r"[a-z0-9-]+", key) for key in keys)
    listed = json.loads(tilebrot("devices", "--json", cache_dir=tmp_path))
    assert [device["key"] for device in listed["devices"]] == keys
    assert listed["best"] == keys[0]
    assert [line.split()[0] for line in tilebrot("devices", cache_dir=tmp_path).splitlines()[1:]] == keys


def test_devices_are_chosen_by_type_or_key():
    devices = discover()
    assert select(devices, []) == devices
    assert select(devices, [f" {devices[0].key.upper()} "]) == devices[:1]
    assert devices[0] in select(devices, ["nothing", devices[0].type])
    with pytest.raises(NoDeviceError, match=devices[0].key):
        select(devices, ["nothing"])


@pytest.mark.parametrize(
    ("platform", "language", "flaw"),
    [
        ("Clover", "OpenCL C 1.1 ", "need 1.2"),
        ("Intel(R) FPGA Emulation Platform for OpenCL(TM)", "OpenCL C 1.2", "emulator"),
    ],
)
def test_a_device_with_a_flaw_is_used_only_if_it_is_named(caplog, platform, language, flaw):
    facts = SimpleNamespace(available=True, compiler_available=True, endian_little=True, opencl_c_version=language)
    sound = discover()[0]
    flawed = sound._replace(key="flawed", type="gpu", flaw=flaw_of(platform, facts))
    assert select([flawed, sound], []) == [sound]
    assert "Left out flawed" in caplog.text and flaw in caplog.text
    assert select([flawed, sound], ["flawed"]) == [flawed]
    with pytest.raises(NoDeviceError, match=flaw):
        select([flawed], [])


@pytest.mark.skipif(not SYSTEM_DRIVERS, reason="no driver is named in /etc/OpenCL/vendors")
def test_a_driver_that_crashes_as_it_loads_hides_no_other(cache_dir, monkeypatch, tmp_path, caplog):
    before = [device.key for device in discover()]
    (tmp_path / "crash.s").write_text(".section .init_array\n.quad 1\n")  # a constructor at a wild address
    subprocess.run("as crash.s -o crash.o && ld -shared crash.o -o crash.so", shell=True, cwd=tmp_path, check=True)
    (tmp_path / "crash.icd").write_text(f"{tmp_path / 'crash.so'}\n")
    for file in SYSTEM_DRIVERS:
        (tmp_path / file.name).symlink_to(file)
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    devices = discover()
    assert [device.key for device in devices] == before
    assert f"Left out {tmp_path / 'crash.so'}" in caplog.text
    with renderer_on(devices[0], cache_dir) as renderer:
        assert renderer.array({"re": "0", "im": "0", "span": "0.1"}, 1, 1, 10) == 10


def test_pocl_keeps_to_a_quota(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    drivers.limit_threads(1)
    listing = subprocess.check_output([sys.executable, "-m", "tilebrot_service", "devices", "--json"], env=os.environ)
    pocl = [each for each in json.loads(listing)["devices"] if each["platform"] == "Portable Computing Language"]
    if not pocl:
        pytest.skip("PoCL is not installed")
    assert pocl[0]["computeUnits"] == 1


def test_a_device_that_failed_does_not_count_as_working_until_it_passes(tmp_path):
    devices = discover()
    for device in devices:
        Verdicts(device, Options(tmp_path)).put("auto", "start", "it did not start: no memory")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        tilebrot("devices", cache_dir=tmp_path)
    assert f"Left out {devices[0].key}: it did not start: no memory" in failure.value.stderr
    checked = tilebrot("devices", "--check", "shallow", cache_dir=tmp_path, devices=devices[0].key)
    assert checked == f"{devices[0].key}, shallow: passed\n"
    assert tilebrot("devices", cache_dir=tmp_path).splitlines()[1].startswith(devices[0].key)


def test_the_benchmark_agrees_with_the_textbook_kernel(cache_dir):
    best = discover()[0].key
    (result,) = json.loads(tilebrot("bench", "SOFT", "--json", "--devices", best, cache_dir=cache_dir))
    assert (result["device"], result["benchmark"]) == (best, "soft")
    assert result["equalCounts"] > 0.999


@pytest.mark.skipif(sys.platform != "linux", reason="its processes are told apart through /proc")
def test_a_benchmark_that_is_killed_leaves_no_process(cache_dir):
    command = [sys.executable, "-m", "tilebrot_service", "bench", "hard", "--devices", discover()[0].key]
    bench = psutil.Popen(command, env=environment(cache_dir=cache_dir), stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: any(map(runs_the_textbook_kernel, bench.children())))
        family = bench.children(recursive=True)
    finally:
        bench.kill()
        bench.wait()
    wait_until(lambda: not alive(family), 60)


def runs_the_textbook_kernel(process):
    """Of the processes that load OpenCL, only that one uses the semaphores of a `ProcessPoolExecutor`."""
    with contextlib.suppress(psutil.Error):
        mapped = " ".join(region.path for region in process.memory_maps())
        return "pyopencl" in mapped and "/dev/shm/sem." in mapped
