"""Runs every benchmark but the soak, each with its defaults, and prints the tables of docs/performance.md.

    python -m benchmarks [NAME ...]

They take the best device; TILEBROT_DEVICES=cpu chooses another. Run one as `python -m benchmarks.NAME` for its options.
"""

import subprocess
import sys

NAMES = (
    "kernels", "tiles", "slow_tiles", "deep", "features", "interfaces", "files",
    "pyramids", "offline", "arrays", "viewer", "overload",
)  # fmt: skip

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"{__doc__}\nThere is no {', '.join(unknown)}; the names are {', '.join(NAMES)}.")
failed = []
for name in sys.argv[1:] or NAMES:
    print(f"## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
