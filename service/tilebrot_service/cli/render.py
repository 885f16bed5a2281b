"""`tilebrot render`."""

import argparse

from tilebrot_service.cli.options import add_job_options, service_for


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "render",
        help="render a picture or an array of any size",
        description="Render a place to a file of any size. If it is stopped, the same command resumes it.",
    )
    add_job_options(
        parser,
        output="a .png, .tif, .npy or .exr, or for a web site a .dzi or .pmtiles",
        size="in pixels (default: the location file's, or 1920x1080)",
    )
    numbers = parser.add_argument_group("an .npy")
    numbers.add_argument("--value", metavar="X", help="count (the default), smooth, distance or color")
    numbers.add_argument("--data-type", dest="dataType", metavar="X", help="such as uint16 or float32")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with service_for(options) as service:
        from tilebrot.posters.outputs import maker_for, whole_picture
        from tilebrot_service.cli.jobs import explained_failures, running_job
        from tilebrot_service.cli.place import request_from

        with explained_failures():
            make = maker_for(options.output)
        with running_job(options, service) as (renderer, spool):
            request = request_from(options, renderer.sender, options.size, spool)
            make(renderer, whole_picture(request, options.output), spool, options.quiet)
