"""The `tilebrot` command. Each module here that has `register(subparsers)` adds a subcommand, by setting `run`.

Spawned workers import this module again, so it and the subcommands leave their heavy imports to `run`.
"""

import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    import argparse
    import importlib
    import pkgutil

    from tilebrot_gpu.errors import DeviceError, NoDeviceError

    parser = argparse.ArgumentParser(prog="tilebrot", description="Render the Mandelbrot set on OpenCL devices.")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if hasattr(module, "register"):
            module.register(subparsers)
    options = parser.parse_args(arguments)
    try:
        sys.exit(options.run(options))
    except (NoDeviceError, DeviceError) as error:
        sys.exit(f"tilebrot: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
