"""Fuzzes the file readers: `pip install atheris`, then `python -m tests.fuzz_readers -max_total_time=60`."""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tilebrot_service"]):
    import tilebrot_service.locations
    import tilebrot_service.palettes.files  # noqa: F401

from tests.support.samples import VERSION_1_REQUEST, check_readers, every_sample, png_with

# No fuzzer finds a chunk's checksum, so text after one of these marks is also tried inside a picture.
WRAPPED = {b"T": "Tilebrot", b"C": "Comment"}


def check(data):
    check_readers(data)
    if keyword := WRAPPED.get(data[:1]):
        check_readers(png_with(keyword, data[1:].decode("latin-1")))


def main():
    edges = {"region": {"cx1": -2, "cy1": -1, "cx2": 2, "cy2": 1}, "descriptor": {"rows": 4, "columns": 6}}
    bordered = json.dumps({"version": 1, "request": edges | {"border": {"size": 1}}})
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate([*every_sample(), f"T{VERSION_1_REQUEST}".encode(), f"T{bordered}".encode()]):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, "-timeout=10", "-max_len=4096", corpus], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
