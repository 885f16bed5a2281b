"""`tilebrot render`."""

import argparse

from tilebrot_service.offline.options import add_job_options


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
    from tilebrot_service.offline.own_service import own_service

    with own_service(options) as own:
        from tilebrot_service.offline.command import run_job
        from tilebrot_service.offline.place import scene_from
        from tilebrot_service.offline.poster import Poster

        run_job(options, own, lambda: Poster(scene_from(options, options.size), options.output))
