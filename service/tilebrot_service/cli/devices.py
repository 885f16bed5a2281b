"""`tilebrot devices`."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tilebrot_gpu.devices.discovery import Device
    from tilebrot_gpu.options import Options


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "devices",
        help="list the OpenCL devices",
        description="List the OpenCL devices, the best first. The exit status is 1 if none works.",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--check",
        nargs="*",
        metavar="KIND",
        help="draw pictures with known answers, of every kind or of those named; the status is 1 if any is wrong",
    )
    mode.add_argument("--json", action="store_true", help="print what GET /v1/devices would")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from tilebrot_gpu.devices.discovery import every_device, select
    from tilebrot_service.settings import load_settings

    settings, devices = load_settings(), every_device()
    if options.check is not None:
        return _check(select(devices, settings.devices), options.check, settings.gpu_options())
    _list(devices, options.json, settings.gpu_options())
    return 0


def _list(devices: "list[Device]", as_json: bool, options: "Options") -> None:
    from tilebrot_gpu.devices.verdicts import Verdicts
    from tilebrot_gpu.errors import NoDeviceError
    from tilebrot_service.cli.columns import print_columns

    faults = {device: fault for device in devices if (fault := device.flaw or Verdicts(device, options).fault())}
    working = [device for device in devices if device not in faults]
    reasons = [f"Left out {device.key}: {fault}" for device, fault in faults.items()]
    if not working:
        raise NoDeviceError("\n".join(["No OpenCL device works.", *reasons]))
    if as_json:
        from tilebrot_service.routes.devices import DeviceList

        print(DeviceList.of(working).model_dump_json(by_alias=True, indent=2))
        return
    rows = [
        (d.key, d.type, d.compute_units, f"{d.memory_bytes / 2**30:.1f} GiB", "yes" if d.doubles else "no", d.platform)
        for d in working
    ]
    print_columns([("key", "type", "units", "memory", "doubles", "platform"), *rows])
    for reason in reasons:
        print(reason)


def _check(devices: "list[Device]", kinds: list[str], options: "Options") -> int:
    import asyncio

    from tilebrot_gpu.devices.verdicts import PASSED
    from tilebrot_gpu.host.known_answers import SCENES
    from tilebrot_gpu.host.pool import Pool

    kinds = [kind.lower() for kind in kinds] or list(SCENES)
    if unknown := [kind for kind in kinds if kind not in SCENES]:
        raise SystemExit(f"tilebrot: --check: {unknown[0]!a} is not a kind; they are {', '.join(SCENES)}")

    async def passes(device: "Device") -> bool:
        pool, verdicts = Pool([device], options), set()
        try:
            for kind in kinds:
                verdicts.add(verdict := await pool.roster.verdict(pool.roster.choose(None), kind, afresh=True))
                print(f"{device.key}, {kind}: {verdict}", flush=True)
        finally:
            await pool.close()
        return verdicts == {PASSED}

    outcomes = [asyncio.run(passes(device)) for device in devices]
    return 0 if all(outcomes) else 1
