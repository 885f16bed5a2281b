"""`tilebrot render`."""

import argparse

from tilebrot_service.cli.options import add_job_options, service_for


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "render",
        help="render a picture of any size",
        description="Render a place to a picture of any size. If it is stopped, the same command resumes it.",
    )
    add_job_options(
        parser,
        output="a new .png, or .tif for a tiled BigTIFF",
        size="in pixels (default: the location file's, or 1920x1080)",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with service_for(options) as service:
        from tilebrot.posters.poster import make_poster
        from tilebrot_service.cli.jobs import running_job
        from tilebrot_service.cli.place import request_from

        with running_job(options, service) as (renderer, spool):
            make_poster(renderer, request_from(options, renderer.sender, options.size), spool, options.quiet)
