"""`tilebrot video`."""

import argparse
import importlib.util
import sys

from tilebrot_service.offline.options import add_job_options, between

PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "video",
        help="make a video that zooms into a place",
        description="Make an H.264 video that zooms into a place. If it is stopped, the same command resumes it.",
    )
    add_job_options(parser, output="a new .mp4", size="in pixels, both even (default: 1920x1080)")
    video = parser.add_argument_group("the video", "It ends on the picture above.")
    video.add_argument("--from-span", default="4", metavar="X", help="the span of the first frame (default: 4)")
    video.add_argument(
        "--speed", type=between(0.01, 100, float), default=1.0, metavar="X", help="doublings a second (default: 1)"
    )
    video.add_argument("--fps", type=between(1, 240), default=30, metavar="N", help="frames a second (default: 30)")
    video.add_argument(
        "--crf", type=between(1, 51), default=21, metavar="N", help="x264's quality; lower is finer (default: 21)"
    )
    video.add_argument(
        "--preset",
        type=str.lower,
        choices=PRESETS,
        default="superfast",
        metavar="NAME",
        help="x264's (default: superfast)",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    if not importlib.util.find_spec("av"):
        sys.exit("tilebrot: videos need PyAV; install the extra, as with: pip install -e '.[video]'")
    from tilebrot_service.offline.own_service import own_service

    with own_service(options) as own:
        from tilebrot_service.offline.command import run_job
        from tilebrot_service.offline.mp4 import Encoding
        from tilebrot_service.offline.place import FULL_HD, scene_from
        from tilebrot_service.offline.video import Start, Video

        def plan() -> Video:
            scene = scene_from(options, options.size or FULL_HD)
            first_span = Start.read({"fromSpan": options.from_span}).from_span
            return Video(
                scene, options.output, first_span, options.speed, Encoding(options.fps, options.crf, options.preset)
            )

        run_job(options, own, plan)
