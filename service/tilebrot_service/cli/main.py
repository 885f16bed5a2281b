"""The entry point. Each subcommand's module has `register(subparsers)`, which sets `run`.

Spawned workers import this module again, so it and the subcommands leave their heavy imports to `run`.
"""

import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    import argparse

    from tilebrot_gpu.errors import DeviceError, NoDeviceError
    from tilebrot_gpu.version import VERSION
    from tilebrot_service.cli import bench, devices, minibrot, render, serve, video

    parser = argparse.ArgumentParser(prog="tilebrot", description="Render the Mandelbrot set on OpenCL devices.")
    parser.add_argument("--version", action="version", version=f"tilebrot {VERSION}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in serve, render, video, minibrot, devices, bench:
        command.register(subparsers)
    options = parser.parse_args(arguments)
    try:
        sys.exit(options.run(options))
    except (NoDeviceError, DeviceError) as error:
        sys.exit(f"tilebrot: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
