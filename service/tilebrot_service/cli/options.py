"""The options of the commands that are clients of the service. This module imports nothing heavy."""

import argparse
import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from tilebrot.own_service import OwnService

REGION_OPTIONS = {
    "re": "the real part of the centre",
    "im": "the imaginary part of the centre",
    "span": "the height of the picture in the plane",
    "rotation": "turns the picture's axes anticlockwise, in degrees",
    "stretch": "multiplies lengths along --stretch-angle, and divides those across it",
    "stretchAngle": "in degrees",
}
FIELD_OPTIONS = {
    "maxIterations": "a number, or auto (the default, unless PLACE has a limit for this very view)",
    "formula": "a name such as burning-ship, words such as 'absx pow', or several with commas between",
    "power": "2 to 16",
    "juliaRe": "with --julia-im, the constant of a Julia set",
    "juliaIm": "its imaginary part",
    "escapeRadius": "2 to 1e6 (default: 256)",
    "palette": "a name, hex colours with commas between, or a palette file",
    "colorPeriod": "iterations in one cycle of the palette, or fit",
    "colorCurve": "in place of --color-period: increasing counts with commas between, or equalize",
    "colorOffset": "shifts the palette, in cycles",
    "insideValue": "for points that do not escape: rrggbb, rrggbbaa, or in an .npy a number",
    "undecidedValue": "the same, for those that were not shown to be inside",
    "shading": "none, edges or relief",
    "lightAngle": "where relief is lit from, in degrees anticlockwise from the right",
    "shadingStrength": "0 to 2 (default: 1)",
    "dpi": "pixels to an inch, which is written into the file",
    "antialias": "averages N x N samples for each pixel",
    "device": "a key from `tilebrot devices`",
}


def option_name(field: str) -> str:
    return "--" + re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", field)


def between(least: float, most: float, kind: type[int | float] = int) -> Callable[[str], float]:
    def parse(text: str) -> float:
        from tilebrot_service.schemas.numbers import parse_integer, parse_real

        try:
            number = parse_integer(text) if kind is int else parse_real(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        if not least <= number <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:g} to {most:g}, not {text}")
        return number

    return parse


def span(text: str) -> str:
    """As the service writes it."""
    from pydantic import TypeAdapter, ValidationError

    from tilebrot_service.schemas.numbers import Span, format_exact

    try:
        return format_exact(TypeAdapter(Span).validate_python(text))
    except ValidationError as error:
        raise argparse.ArgumentTypeError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _size(text: str) -> tuple[int, int]:
    sides = re.split(r"[xX*\N{MULTIPLICATION SIGN}]", re.sub(r"(?<=\d)[,_ ](?=\d{3}(?!\d))", "", text))
    if len(sides) != 2 or not all(re.fullmatch(r"\s*[1-9][0-9]{0,8}\s*", side) for side in sides):
        raise argparse.ArgumentTypeError(f"must be a width and a height in pixels, such as 1920x1080, not {text!r}")
    return int(sides[0]), int(sides[1])


def add_job_options(parser: argparse.ArgumentParser, output: str, size: str) -> None:
    """`output` and `size` are the help for those two options."""
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=output)
    parser.add_argument("--overwrite", action="store_true", help="replace FILE, once the new one is whole")
    add_place_options(parser, size)
    add_service_options(parser)


def add_place_options(parser: argparse.ArgumentParser, size: str) -> None:
    # Before Python 3.14, argparse takes a value such as -7.5e-1 for an option.
    parser._negative_number_matcher = re.compile(r"-[\d.,]|-inf")
    parser.add_argument(
        "place",
        nargs="?",
        metavar="PLACE",
        help="a location file, a picture, a request as JSON, a link, or - for input",
    )
    parser.add_argument("--size", type=_size, metavar="WIDTHxHEIGHT", help=size)
    parser.add_argument("--entry", metavar="NAME", help="which entry of a location file that has several")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")

    picture = parser.add_argument_group("the picture", "These are the fields of /v1/render, and override PLACE.")
    height = picture.add_mutually_exclusive_group()
    height.add_argument("--zoom", metavar="X", help="in place of --span: 4 divided by it, as the viewer shows")
    for field, meaning in (REGION_OPTIONS | FIELD_OPTIONS).items():
        (height if field == "span" else picture).add_argument(option_name(field), dest=field, metavar="X", help=meaning)
    picture.add_argument("--mirror", action=argparse.BooleanOptionalAction, help="the imaginary axis points down")


def add_service_options(parser: argparse.ArgumentParser) -> None:
    service = parser.add_argument_group("the service", "Without --url, the command starts one of its own.")
    where = service.add_mutually_exclusive_group()
    where.add_argument("--url", help="a running service or cluster")
    where.add_argument("--devices", metavar="gpu,KEY,...", help="the devices of its own service (default: all)")
    service.add_argument("--key", help="a bearer key for --url; TILEBROT_BEARER keeps it out of the process list")
    service.add_argument(
        "--jobs", type=between(1, 1024), metavar="N", help="the most requests at once (default: 32 with --url)"
    )
    service.add_argument(
        "--retries", type=between(0, 10**6), default=12, metavar="N", help="for each request that fails (default: 12)"
    )


@contextlib.contextmanager
def service_for(options: argparse.Namespace) -> Iterator[str | OwnService]:
    """The --url, or else a service of the command's own, which gets ready while the command does its imports."""
    if options.url is not None:
        yield options.url
        return
    service = OwnService(options.devices)
    try:
        yield service
    finally:
        service.stop()
