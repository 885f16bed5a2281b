"""`tilebrot bench`."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tilebrot_gpu.bench.measure import Result

BENCHMARKS = {
    "outside": "1500 x 1500 with no interior, so that only the loop's own speed counts",
    "soft": "the whole set, 500 x 500, 100,000 iterations",
    "hard": "the same with 1,000,000",
    "stress": "the same with 10,000, a hundred times",
    "lsize": "900 x 900 with 10,000, at nine local sizes",
}


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "bench",
        help="time the kernels beside the textbook loop",
        description="Time the kernels on each device, by its own clock, beside the textbook loop.",
        epilog="benchmarks:\n" + "\n".join(f"  {name:9}{what}" for name, what in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", type=_name, metavar="BENCHMARK", help="which to run (default: all)")
    parser.add_argument("--devices", metavar="gpu,KEY,...", help="types or keys of the devices (default: all)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    import asyncio
    import json

    from tqdm import tqdm

    from tilebrot_gpu.bench.cases import CASES
    from tilebrot_gpu.bench.measure import measure
    from tilebrot_gpu.devices.discovery import every_device, select
    from tilebrot_service.cli.columns import print_columns
    from tilebrot_service.settings import load_settings

    settings = load_settings(devices=options.devices)
    devices, names = select(every_device(), settings.devices), options.names or list(BENCHMARKS)

    async def collect() -> list["Result"]:
        results = []
        with tqdm(total=len(devices) * sum(case.name in names for case in CASES), leave=False, disable=None) as bar:
            async for result in measure(devices, settings.gpu_options(), names):
                results.append(result)
                bar.update()
        return results

    entries = [_entry(result) for result in asyncio.run(collect())]
    if options.json:
        print(json.dumps(entries, indent=2))
    else:
        heads = "device", "benchmark", "local size", "ms", "textbook ms", "speed-up", "G iterations/s", "equal counts"
        print_columns([heads, *(list(entry.values()) for entry in entries)])


def _name(text: str) -> str:
    if text.lower() not in BENCHMARKS:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(BENCHMARKS)}")
    return text.lower()


def _entry(result: "Result") -> dict[str, object]:
    return {
        "device": result.device,
        "benchmark": result.case.name,
        "localSize": "{}x{}".format(*result.local_size),
        "ms": round(1000 * result.seconds, 3),
        "textbookMs": round(1000 * result.textbook_seconds, 3),
        "speedUp": round(result.textbook_seconds / result.seconds, 2),
        "gigaIterationsPerSecond": round(result.iterations / result.seconds / 1e9, 1),
        "equalCounts": round(result.equal_counts, 5),
    }
