"""`tilebrot devices`."""

import argparse


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "devices",
        help="list the OpenCL devices",
        description="List the OpenCL devices, the best first. The exit status is 1 if there is none.",
    )
    parser.add_argument("--json", action="store_true", help="print what GET /v1/devices would")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from tilebrot_gpu.devices.discovery import discover

    devices = discover()
    if options.json:
        from tilebrot_service.routes.devices import DeviceList

        print(DeviceList.of(devices).model_dump_json(by_alias=True, indent=2))
        return
    from tilebrot_service.cli.columns import print_columns

    rows = [
        (d.key, d.type, d.compute_units, f"{d.memory_bytes / 2**30:.1f} GiB", "yes" if d.doubles else "no", d.platform)
        for d in devices
    ]
    print_columns([("key", "type", "units", "memory", "doubles", "platform"), *rows])
