"""`tilebrot serve`."""

import argparse
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from tilebrot.own_service import READY


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "serve",
        help="serve the API and the viewer",
        description="Serve the API and the viewer until SIGINT or SIGTERM.",
        epilog="Each option is also an environment variable, such as TILEBROT_PORT, as are all other settings.",
    )
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", help="the port to listen on (default: 8000; 0 takes a free one)")
    parser.add_argument("--processes", metavar="N", help="HTTP processes (default: many for a GPU, few for a CPU)")
    parser.add_argument("--devices", metavar="gpu,KEY,...", help="types or keys of the devices to use (default: all)")
    parser.add_argument("--as-child", action="store_true", help=argparse.SUPPRESS)  # how a client starts its own
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from tilebrot_gpu.devices import drivers
    from tilebrot_gpu.devices.discovery import every_device
    from tilebrot_service import machine
    from tilebrot_service.monitoring.logs import configure_logs

    configure_logs()
    drivers.limit_threads(machine.cores())
    found = ThreadPoolExecutor().submit(every_device)  # a child asks the drivers while this process imports the rest

    from tilebrot_service.runtime.supervisor import serve
    from tilebrot_service.settings import load_settings

    settings = load_settings(host=options.host, port=options.port, processes=options.processes, devices=options.devices)
    if options.as_child:
        threading.Thread(target=_stop_with_input, daemon=True).start()
        serve(settings, found, lambda url: print(READY + url, flush=True))
    else:
        serve(settings, found)


def _stop_with_input() -> None:
    """The parent holds the other end, which closes even if it is killed."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
