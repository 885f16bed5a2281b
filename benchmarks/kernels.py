"""`tilebrot bench` on the best device, as a Markdown table."""

import json
import subprocess
import sys

from benchmarks.harness import best_device, print_table


def main() -> None:
    device = best_device()
    command = [sys.executable, "-m", "tilebrot_service", "bench", "--json", "--devices", device.key]
    rows = [
        (each["benchmark"], each["localSize"], f"{each['ms']:,.2f}", f"{each['textbookMs']:,.2f}", each["speedUp"])
        for each in json.loads(subprocess.check_output(command))
    ]
    print(f"{device.name}\n")
    print_table(("Benchmark", "Local size", "Tilebrot, ms", "Textbook, ms", "Times faster"), rows)


if __name__ == "__main__":
    main()
